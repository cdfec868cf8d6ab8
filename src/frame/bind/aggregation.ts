import { fail } from '../../core/errors.js'
import {
  type AggregateCall,
  allOf,
  call,
  type Expr,
  FALSE,
  type Field,
  isCall,
  newField,
  TRUE,
} from '../../core/expr.js'
import { argsOf, fieldsIn, someExpr, substitute } from '../../core/expr-tree.js'
import { asCondition } from '../../core/functions/coerce.js'
import { callCanFail, canFail } from '../../core/functions/traits.js'
import type { Plan } from '../../core/plan.js'
import { foldTree, nodesOf } from '../../core/tree.js'
import { types } from '../../core/types.js'
import { NO_SYNTAX, operandsOf, type Syntax, type SyntaxOf } from '../syntax.js'
import { bindScalar, callKey, newCall, rebind, signatureOf } from './calls.js'
import { assign, checkDistinct, project, USE_ALIAS } from './columns.js'
import { RowBinder, scopeOf } from './row-binder.js'

export interface Grouping {
  readonly keys: readonly Syntax[]
  readonly maintainOrder: boolean
}

const childrenAboveAggregates = (node: Syntax) =>
  node.kind === 'scalar' || node.kind === 'alias' ? operandsOf(node) : NO_SYNTAX

const hasFailingCast = (expr: Expr) => someExpr(expr, (node) => isCall(node, 'cast') && callCanFail(node))

/** Such a condition takes a pass of its own to know on each row, which an overflow alone is too rare to pay for. */
const hasAggregate = (condition: Syntax) =>
  [...nodesOf([condition], operandsOf)].some(({ kind }) => kind === 'aggregate')

/** Gives the keys and a value of each expression for each group. An aggregate inside another sees its own group. */
export function bindAggregation(operation: string, input: Plan, grouping: Grouping, exprs: readonly Syntax[]): Plan {
  checkDistinct(operation, [...grouping.keys, ...exprs], USE_ALIAS)
  const rows = new RowBinder(operation, input)
  const keys = grouping.keys.map((key) => assign(key.name, rows.bind(key)))
  const group = scopeOf(keys.map((key) => key.expr))
  const callsByKey = new Map<string, AggregateCall>()
  const callsByField = new Map<Field, AggregateCall>()
  if (grouping.maintainOrder) rows.useOrder(operation, 'used')

  const notAggregated = (what: string): never =>
    fail(
      'TYPE_MISMATCH',
      `${operation} needs one value for each group, but ${what} has one for each row. ` +
        'Reduce it with an aggregate such as sum() or first().',
    )

  const keyOf = (name: string) => {
    const field = rows.find(name)
    return keys.find((key) => key.expr === field)?.field ?? notAggregated(`column "${name}"`)
  }

  const hoist = (node: SyntaxOf<'aggregate'>, name: string): Expr => {
    const signature = signatureOf(
      node,
      node.args.map((arg) => rows.bind(arg, group)),
    )
    if (signature.order) rows.useOrder(node.fn, signature.order)
    const key = callKey(node, signature)
    const aggregate = callsByKey.get(key) ?? (newCall(node, signature, name) as AggregateCall)
    callsByKey.set(key, aggregate)
    callsByField.set(aggregate.field, aggregate)
    return aggregate.field
  }

  /** Keeps an aggregate in a branch from failing on the rows of groups that take another branch. */
  const guardBranches = (node: Syntax, choice: Expr): Expr => {
    const args = argsOf(choice).map((arg, position) => {
      if (position % 2 === 0 && position < node.args.length - 1) return arg
      const guarded = new Map<number, Expr>()
      for (const field of fieldsIn([arg])) {
        const aggregate = callsByField.get(field)
        if (aggregate === undefined || !aggregate.args.some(canFail)) continue
        const conditions = node.args.filter((_, i) => i % 2 === 0 && i < position)
        if (!aggregate.args.some(hasFailingCast) && conditions.some(hasAggregate)) continue
        const branches = conditions.flatMap((condition, i) => [
          asCondition('when', rows.bind(condition, group)),
          2 * i + 1 === position ? TRUE : FALSE,
        ])
        const taken = call('when', [...branches, position % 2 === 0 ? TRUE : FALSE], types.boolean)
        const filter = allOf([taken, ...(aggregate.filter ? [aggregate.filter] : [])])
        const copy = { ...aggregate, field: newField(field.name, field.type), filter }
        callsByField.set(copy.field, copy)
        guarded.set(field.id, copy.field)
      }
      return guarded.size > 0 ? substitute(arg, guarded) : arg
    })
    return call('when', args, choice.type)
  }

  const bindNode = (node: Syntax, args: Expr[], output: Syntax): Expr => {
    switch (node.kind) {
      case 'column':
        return keyOf(node.name)
      case 'bound':
        return rebind(node.expr, keyOf)
      case 'alias':
        return args[0]!
      case 'scalar':
        return node.fn === 'when' ? guardBranches(node, bindScalar(node, args)) : bindScalar(node, args)
      case 'aggregate': {
        const isWhole = node === (output.kind === 'alias' ? output.args[0] : output)
        return hoist(node, isWhole ? output.name : node.args.length > 0 ? `${node.name}_${node.fn}` : node.fn)
      }
      case 'window':
      case 'over':
        return notAggregated(`${node.kind === 'over' ? 'over' : node.fn}() of "${node.name}"`)
    }
  }

  const bound = new Map<Syntax, Expr>()
  const values = exprs.map((output) =>
    assign(
      output.name,
      foldTree<Syntax, Expr>(output, childrenAboveAggregates, (node, args) => bindNode(node, args, output), bound),
    ),
  )
  const calls = fieldsIn(values.map(({ expr }) => expr)).flatMap((field) => callsByField.get(field) ?? [])
  const { maintainOrder } = grouping
  return project({ kind: 'aggregate', input: rows.plan(), keys, calls, maintainOrder }, [
    ...keys.map(({ field }) => assign(field.name, field)),
    ...values,
  ])
}
