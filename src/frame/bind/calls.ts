import { type Expr, newField, type WindowCall } from '../../core/expr.js'
import { exprKey, valueKey } from '../../core/expr-key.js'
import { transformExpr } from '../../core/expr-tree.js'
import { aggregateRules, type Signature } from '../../core/functions/aggregates.js'
import { castRules } from '../../core/functions/cast.js'
import { scalarRules } from '../../core/functions/scalars.js'
import { windowRules } from '../../core/functions/windows.js'
import type { SyntaxOf } from '../syntax.js'
import type { FindField } from './columns.js'

/** The constructors of syntax nodes see to it that a function's arguments and options fit its rule. */
function apply<Result>(rule: (args: never, options: never) => Result, args: readonly Expr[], options: unknown): Result {
  return rule(args as never, options as never)
}

/** A function of many rows. */
export type ManyRowSyntax = SyntaxOf<'aggregate' | 'window'>

export function bindScalar(node: SyntaxOf<'scalar'>, args: readonly Expr[]): Expr {
  return apply(scalarRules[node.fn], args, node.options)
}

export function signatureOf(node: ManyRowSyntax, args: readonly Expr[]): Signature {
  const rule = node.kind === 'aggregate' ? aggregateRules[node.fn] : windowRules[node.fn]
  if (node.kind !== 'aggregate' || !node.filtered) return apply<Signature>(rule, args, node.options)
  return { ...apply<Signature>(rule, args.slice(0, -1), node.options), filter: args.at(-1)! }
}

/** Equal for calls that compute the same thing from the same rows. */
export function callKey(node: ManyRowSyntax, { args, filter }: Signature): string {
  return `${node.fn}(${args.map(exprKey).join()})${valueKey(node.options)}${filter ? exprKey(filter) : ''}`
}

export function newCall(node: ManyRowSyntax, { args, type, filter }: Signature, name: string): WindowCall {
  return { field: newField(name, type), fn: node.fn, args, options: node.options, filter } as WindowCall
}

/** Makes an expression from another query read the columns of the same names here. */
export function rebind(expr: Expr, find: FindField): Expr {
  return transformExpr(expr, (node) =>
    node.kind === 'column' ? castRules.cast([find(node.name)], { type: node.type, strict: true }) : node,
  )
}
