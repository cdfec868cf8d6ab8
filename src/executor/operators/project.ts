import type { Expr, Field, FunctionName } from '../../core/expr.js'
import { argsOf } from '../../core/expr-tree.js'
import { nodesOf } from '../../core/tree.js'
import { compileProjection } from '../compile/index.js'
import type { Operator } from '../pipeline/operator.js'

export interface ProjectOptions {
  readonly input: readonly Field[]
  readonly exprs: readonly Expr[]
}

/** These share their arguments' arrays, or read and write bitmaps alone. */
const LIGHT_FUNCTIONS: ReadonlySet<FunctionName> = new Set([
  'struct',
  'field',
  'isNull',
  'isNotNull',
  'not',
  'and',
  'or',
])

/** Whether computing these costs less than cutting a batch into morsels, or sending it to a thread. */
export function isLight(exprs: readonly Expr[]): boolean {
  for (const node of nodesOf(exprs, argsOf)) {
    if (node.kind === 'call' ? !LIGHT_FUNCTIONS.has(node.fn) : node.kind !== 'column') return false
  }
  return true
}

export function project({ input, exprs }: ProjectOptions): Operator {
  const evaluate = compileProjection(exprs, input)
  return {
    whole: isLight(exprs),
    push: (batch, arena) => [{ length: batch.length, columns: evaluate(batch, arena) }],
  }
}

/** Where each of `fields` stands in `input`. */
export function positionsOf(fields: readonly Field[], input: readonly Field[]): number[] {
  const positions = new Map(input.map((field, i) => [field.id, i]))
  return fields.map((field) => positions.get(field.id)!)
}
