import type { Expr } from '../../core/expr.js'
import { argsOf } from '../../core/expr-tree.js'
import { foldTree, nodesOf } from '../../core/tree.js'

const isCall = (part: object): part is Expr => 'kind' in part && part.kind === 'call' && 'args' in part
/** Columns hold no expressions. */
const mayHoldCalls = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !ArrayBuffer.isView(value) && !('layout' in value)

/**
 * Every expression in some plain data, each after its arguments. Posting recurses, so a deep expression would overflow
 * the stack, but it only refers to an object that it has met before. So this list goes first in the same message.
 */
export function expressionsLeavesFirst(data: object): Expr[] {
  const done = new Map<Expr, void>()
  for (const part of nodesOf([data], (each) => (isCall(each) ? [] : Object.values(each).filter(mayHoldCalls)))) {
    if (isCall(part)) foldTree<Expr, void>(part, argsOf, () => {}, done)
  }
  return [...done.keys()]
}
