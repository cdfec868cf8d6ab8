import {
  type AggregateCall,
  type AggregateName,
  call,
  type Expr,
  type Field,
  literal,
  newField,
} from '../../core/expr.js'
import { exprKey } from '../../core/expr-key.js'
import type { Assignment } from '../../core/plan.js'
import { type DataType, isFloat, isTemporal, isWideDecimal, MAX_PRECISION, sameType, types } from '../../core/types.js'

/** The aggregates that have a state of their own. A `sum` among them is of float64 or of decimals. */
export type BasicName = 'len' | 'count' | 'sum' | 'min' | 'max' | 'first' | 'last'
export type BasicCall = AggregateCall<BasicName>

/** Gives the field of a basic aggregate over the same rows as the call that is being defined. */
type Basic = (fn: BasicName, arg?: Expr) => Field

const cast = (expr: Expr, type: DataType): Expr =>
  sameType(expr.type, type) ? expr : call('cast', [expr], type, { strict: true })

const WHOLE = types.decimal(MAX_PRECISION, 0)

/** Integers are summed as decimals, so that only the final value can overflow. */
function total(basic: Basic, arg: Expr): Field {
  if (isFloat(arg.type)) return basic('sum', cast(arg, types.float64))
  if (arg.type.kind === 'decimal') return basic('sum', arg)
  return basic('sum', cast(isTemporal(arg.type) || arg.type.kind === 'boolean' ? cast(arg, types.int64) : arg, WHOLE))
}

const fromTotal = (sum: Expr, type: DataType): Expr => cast(isTemporal(type) ? cast(sum, types.int64) : sum, type)

function mean({ args, field: { type } }: AggregateCall, basic: Basic): Expr {
  const arg = args[0]!
  const count = basic('count', arg)
  if (isTemporal(type)) {
    const [sum, zero] = [total(basic, arg), literal(0n, WHOLE)]
    const size = call('floorDiv', [call('abs', [sum], WHOLE), cast(count, WHOLE)], WHOLE)
    const negative = call('lt', [sum, zero], types.boolean)
    return fromTotal(call('when', [negative, call('sub', [zero, size], WHOLE), size], WHOLE), type)
  }
  // The sum of wide decimals may not fit where their mean does.
  const sum = total(basic, isWideDecimal(arg.type) ? cast(arg, type) : arg)
  const any = call('gt', [count, literal(0n, types.int64)], types.boolean)
  return call('when', [any, call('div', [cast(sum, type), cast(count, type)], type), literal(null, type)], type)
}

const itself = ({ fn, args }: AggregateCall<BasicName>, basic: Basic): Expr => basic(fn, args[0])

/** Each aggregate as an expression over basic ones. That is all it takes to run it, also in parts. */
const DEFINITIONS: { [Name in AggregateName]: (call: AggregateCall<Name>, basic: Basic) => Expr } = {
  len: itself,
  count: itself,
  sum: ({ args, field }, basic) => fromTotal(total(basic, args[0]!), field.type),
  mean,
  min: itself,
  max: itself,
  first: itself,
  last: itself,
}

function typeOf(fn: BasicName, arg: Expr | undefined): DataType {
  if (fn === 'len' || fn === 'count') return types.int64
  return fn === 'sum' && arg!.type.kind === 'decimal' ? types.decimal(MAX_PRECISION, arg!.type.scale) : arg!.type
}

/** A list of basic aggregates without repeats. */
class Basics {
  readonly #byKey = new Map<string, BasicCall>()

  get calls(): BasicCall[] {
    return [...this.#byKey.values()]
  }

  add(name: string, fn: BasicName, arg: Expr | undefined, filter: Expr | undefined): Field {
    const key = `${fn} ${arg && exprKey(arg)} ${filter && exprKey(filter)}`
    if (!this.#byKey.has(key)) {
      const field = newField(name, typeOf(fn, arg))
      this.#byKey.set(key, { field, fn, args: arg ? [arg] : [], options: undefined, filter })
    }
    return this.#byKey.get(key)!.field
  }
}

function define<Name extends AggregateName>(call: AggregateCall<Name> & { readonly fn: Name }, basic: Basic): Expr {
  return DEFINITIONS[call.fn](call, basic)
}

/** The basic aggregates that the calls need, and each call's result from their fields. */
export function expand(calls: readonly AggregateCall[]): { basics: BasicCall[]; results: Expr[] } {
  const basics = new Basics()
  const results = calls.map((one) => define(one, (fn, arg) => basics.add(one.field.name, fn, arg, one.filter)))
  return { basics: basics.calls, results }
}

export interface SplitAggregates {
  readonly partial: AggregateCall[]
  /** Over the fields of `partial`. For `first` and `last`, the partial results must come in the order of their rows. */
  readonly merge: AggregateCall[]
  /** Each call's own field, from the fields of `merge`. */
  readonly finish: Assignment[]
}

/** The same aggregates in two steps, between which partial results are ordinary columns. */
export function splitAggregates(calls: readonly AggregateCall[]): SplitAggregates | undefined {
  const partial = new Basics()
  const merge = new Map<Field, AggregateCall>()
  const finish = calls.map((one): Assignment => {
    const { field, filter } = one
    const merged: Basic = (fn, arg) => {
      const part = partial.add(field.name, fn, arg, filter)
      if (!merge.has(part)) {
        // A part without rows gives null, which is no first or last value.
        const rows = fn === 'first' || fn === 'last' ? partial.add(field.name, 'len', undefined, filter) : undefined
        merge.set(part, {
          field: newField(field.name, part.type),
          fn: fn === 'len' || fn === 'count' ? 'sum' : fn,
          args: [part],
          options: undefined,
          filter: rows && call('gt', [rows, literal(0n, types.int64)], types.boolean),
        })
      }
      return merge.get(part)!.field
    }
    return { field, expr: define(one, merged) }
  })
  return { partial: partial.calls, merge: [...merge.values()], finish }
}
