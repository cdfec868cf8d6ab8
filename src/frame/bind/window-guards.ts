import {
  type AggregateCall,
  allOf,
  call,
  type Expr,
  FALSE,
  type Field,
  literal,
  newField,
  TRUE,
  type WindowCall,
} from '../../core/expr.js'
import { exprKey } from '../../core/expr-key.js'
import { argsOf, fieldsIn, substitute } from '../../core/expr-tree.js'
import { aggregateRules } from '../../core/functions/aggregates.js'
import { coerce } from '../../core/functions/coerce.js'
import { canFail } from '../../core/functions/traits.js'
import type { Window } from '../../core/plan.js'
import { nodesOf } from '../../core/tree.js'
import { isFloat, types } from '../../core/types.js'
import { isLongSum, mayFail, widened } from './calls.js'

/** A call of a window node, with the rows that it sees. */
export interface Windowed extends Pick<Window, 'partitionBy' | 'orderBy'> {
  readonly call: WindowCall
}

/** The window calls of one operator. */
export interface Windows {
  of(field: Field): Windowed | undefined
  add(windowed: Windowed): Field
}

/** Calls nested in more changes of partitioning than this run unguarded, since their copies would multiply. */
const MAX_DEPTH = 4
const ACCUMULATES = /Sum|Prod/

const isAggregate = (windowCall: WindowCall): windowCall is AggregateCall => windowCall.fn in aggregateRules

const windowMayFail = (windowCall: WindowCall): boolean =>
  isAggregate(windowCall)
    ? mayFail(windowCall)
    : windowCall.args.some(canFail) || (ACCUMULATES.test(windowCall.fn) && !isFloat(windowCall.field.type))

export const inputsOfCall = (windowCall: WindowCall): Expr[] =>
  isAggregate(windowCall) && windowCall.filter ? [...windowCall.args, windowCall.filter] : [...windowCall.args]

/**
 * True on at least the rows that reach an argument of `when`. It is computed ahead of whatever guards the `when`
 * itself, so a condition that can fail counts as going either way.
 */
function reaching(before: readonly Expr[]): Expr {
  const conditions = before.filter((_, i) => i % 2 === 0)
  const own = before.length % 2 === 1 ? conditions.pop()! : TRUE
  const exits = conditions.filter((condition) => !canFail(condition)).flatMap((condition) => [condition, FALSE])
  const last = canFail(own) ? TRUE : own
  return exits.length === 0 ? last : call('when', [...exits, last], types.boolean)
}

/** Leaves a call with nothing to compute in the partitions where `isNeeded` is false. */
function onlyWhere(windowCall: WindowCall, isNeeded: Expr): WindowCall {
  if (isAggregate(windowCall)) {
    return { ...windowCall, filter: windowCall.filter ? allOf([isNeeded, windowCall.filter]) : isNeeded }
  }
  const [first, ...rest] = windowCall.args as [Expr, ...Expr[]]
  return { ...windowCall, args: [call('when', [isNeeded, first, literal(null, first.type)], first.type), ...rest] }
}

/** Whether the call can fail, or any that it reads. */
function isRisky(field: Field, windows: Windows): boolean {
  const reads = (read: Field) => {
    const found = windows.of(read)
    return found ? fieldsIn(inputsOfCall(found.call)) : []
  }
  return [...nodesOf([field], reads)].some((read) => {
    const found = windows.of(read)?.call
    return found !== undefined && (windowMayFail(found) || isLongSum(found))
  })
}

/** Makes the calls that an expression reads skip each partition in which no row is `reached`. */
class Guard {
  readonly #copies = new Map<Field, Expr>()
  /** By partitioning: the guard that reaches every row of each partition that this one reaches into. */
  readonly #wholes = new Map<string, Guard>()

  constructor(
    private readonly reached: () => Expr,
    private readonly windows: Windows,
    private readonly depth = 0,
  ) {}

  apply(expr: Expr): Expr {
    const risky = this.depth > MAX_DEPTH ? [] : fieldsIn([expr]).filter((field) => isRisky(field, this.windows))
    for (const field of risky) if (!this.#copies.has(field)) this.#copies.set(field, this.#copyOf(field))
    return risky.length > 0
      ? substitute(expr, new Map(risky.map((field) => [field.id, this.#copies.get(field)!])))
      : expr
  }

  #copyOf(field: Field): Expr {
    const { call: original, partitionBy, orderBy } = this.windows.of(field)!
    const whole = this.#over(partitionBy)
    const filter = isAggregate(original) && original.filter ? { filter: whole.apply(original.filter) } : {}
    const args = original.args.map((arg) => whole.apply(arg))
    let copy: WindowCall = { ...original, ...filter, field: newField(field.name, field.type), args }
    if (windowMayFail(copy)) copy = onlyWhere(copy, whole.reached())
    else if (isLongSum(copy)) copy = widened(copy as AggregateCall)
    return coerce(this.windows.add({ call: copy, partitionBy, orderBy }), field.type)
  }

  #over(partitionBy: readonly Expr[]): Guard {
    const key = partitionBy.map(exprKey).join()
    if (!this.#wholes.has(key)) {
      const isNeeded = () => {
        const field = newField('needed', types.boolean)
        const any = { field, fn: 'max', args: [this.reached()], options: undefined } as const
        return this.windows.add({ call: any, partitionBy, orderBy: [] })
      }
      const whole = new Guard(isNeeded, this.windows, this.depth + 1)
      whole.#wholes.set(key, whole)
      this.#wholes.set(key, whole)
    }
    return this.#wholes.get(key)!
  }
}

/**
 * Keeps an aggregate or window function in a branch of `when` from failing in a partition that has no row on that
 * branch. In any other partition it sees every row, so no value changes.
 */
export function guardWindows(choice: Expr, windows: Windows): Expr {
  const args: Expr[] = []
  for (const arg of argsOf(choice)) {
    args.push(args.length === 0 ? arg : new Guard(() => reaching(args), windows).apply(arg))
  }
  return args.every((arg, i) => arg === argsOf(choice)[i]) ? choice : call('when', args, choice.type)
}
