import type { Expr, Field } from './expr.js'
import { foldTree, mapSame, nodesOf } from './tree.js'

const NO_ARGS: readonly Expr[] = []

export const argsOf = (expr: Expr): readonly Expr[] => (expr.kind === 'call' ? expr.args : NO_ARGS)

export function foldExpr<Result>(expr: Expr, visit: (node: Expr, args: Result[]) => Result): Result {
  return expr.kind === 'call' ? foldTree<Expr, Result>(expr, argsOf, visit) : visit(expr, [])
}

/** Rewrites from the leaves up, keeping identity where nothing changes. */
export function transformExpr(expr: Expr, rewrite: (node: Expr) => Expr): Expr {
  return foldExpr<Expr>(expr, (node, rewritten) => {
    if (node.kind !== 'call') return rewrite(node)
    const args = mapSame(node.args, (_, i) => rewritten[i]!)
    return rewrite(args === node.args ? node : { ...node, args })
  })
}

export function someExpr(expr: Expr, test: (node: Expr) => boolean): boolean {
  for (const node of nodesOf([expr], argsOf)) if (test(node)) return true
  return false
}

/** The distinct fields that these expressions read. */
export function fieldsIn(exprs: readonly Expr[]): Field[] {
  const fields = new Map<number, Field>()
  for (const node of nodesOf(exprs, argsOf)) if (node.kind === 'column') fields.set(node.id, node)
  return [...fields.values()]
}

/** Replaces fields, by id. */
export function substitute(expr: Expr, replacements: ReadonlyMap<number, Expr>): Expr {
  return transformExpr(expr, (node) => (node.kind === 'column' ? (replacements.get(node.id) ?? node) : node))
}
