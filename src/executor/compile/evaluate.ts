import { countBits, getBit } from '../../core/bitmap.js'
import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import { isCall } from '../../core/expr.js'
import { formatExpr } from '../../core/expr-text.js'
import { fieldsIn } from '../../core/expr-tree.js'
import { formatScalar } from '../../core/scalar-text.js'
import { sliceBatch } from '../../core/slice.js'
import { nodesOf } from '../../core/tree.js'
import { formatType } from '../../core/types.js'
import type { Arena } from '../scratch.js'
import type { ColumnsNode, KernelNode, Node } from './graph.js'
import { Program } from './program.js'

const MAX_QUOTED_LENGTH = 200

const shorten = (text: string): string =>
  text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text

/** Computes every node on the one row of `batch`, and follows the failure down to where it arose. */
function raiseFailure(root: Node, batch: Batch, arena: Arena): never {
  // Nodes without an expression are updates, which must not run again.
  const nodes = [...nodesOf([root], (node) => node.args)].filter((node) => node.expr !== undefined)
  const results = new Map(new Program(nodes, 1).run(batch, arena).map((result, i) => [nodes[i]!, result]))
  const scalarOf = (node: Node) => scalarAt(results.get(node)!.column, 0)
  const hasFailed = (node: Node) => getBit(results.get(node)?.failed ?? Uint8Array.of(0), 0) === 1
  const causeOf = ({ kind, expr, args }: Node): Node | undefined => {
    if (kind !== 'kernel' || expr === undefined || !isCall(expr, 'when')) return args.find(hasFailed)
    return hasFailed(args[0]!) ? args[0] : args[scalarOf(args[0]!) === true ? 1 : 2]
  }
  let node = root
  for (let cause = causeOf(node); cause !== undefined; cause = causeOf(node)) node = cause

  const { args, type, expr, lowering } = node as KernelNode | ColumnsNode
  const values = args.map(scalarOf)
  const texts = values.map((value, i) => shorten(formatScalar(value, args[i]!.type)))
  const quoted = texts.map((text, i) => (typeof values[i] === 'string' ? JSON.stringify(text) : text))
  const [code, problem] = lowering.explain?.(values) ?? [
    'OVERFLOW',
    `the result does not fit ${formatType(type)}. Cast to a wider type, such as float64, first`,
  ]
  const names = fieldsIn([expr!]).map((field) => JSON.stringify(field.name))
  const source =
    names.length > 0 ? ` (from ${names.length > 1 ? 'columns' : 'column'} ${shorten(names.join(', '))})` : ''
  return fail(code, `${shorten(formatExpr(expr!))} failed on ${quoted.join(' and ')}${source}: ${problem}.`)
}

/** Gives the columns of these nodes on a batch, or raises the error of the first row that fails. */
export function evaluator(roots: readonly Node[]): (batch: Batch, arena: Arena) => Column[] {
  const program = new Program(roots)
  return (batch, arena) =>
    program.run(batch, arena).map(({ column, failed }, i) => {
      if (failed === undefined || countBits(failed, batch.length) === 0) return column
      let row = 0
      while (getBit(failed, row) === 0) row++
      return raiseFailure(roots[i]!, sliceBatch(batch, row, row + 1), arena)
    })
}
