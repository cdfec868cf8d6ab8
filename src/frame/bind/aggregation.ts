import { fail } from '../../core/errors.js'
import type { AggregateCall, Expr } from '../../core/expr.js'
import type { Plan } from '../../core/plan.js'
import { foldTree } from '../../core/tree.js'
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

/** Gives the keys and a value of each expression for each group. An aggregate inside another sees its own group. */
export function bindAggregation(operation: string, input: Plan, grouping: Grouping, exprs: readonly Syntax[]): Plan {
  checkDistinct(operation, [...grouping.keys, ...exprs], USE_ALIAS)
  const rows = new RowBinder(operation, input)
  const keys = grouping.keys.map((key) => assign(key.name, rows.bind(key)))
  const group = scopeOf(keys.map((key) => key.expr))
  const calls = new Map<string, AggregateCall>()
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
    if (!calls.has(key)) calls.set(key, newCall(node, signature, name) as AggregateCall)
    return calls.get(key)!.field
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
        return bindScalar(node, args)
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
  const { maintainOrder } = grouping
  return project({ kind: 'aggregate', input: rows.plan(), keys, calls: [...calls.values()], maintainOrder }, [
    ...keys.map(({ field }) => assign(field.name, field)),
    ...values,
  ])
}
