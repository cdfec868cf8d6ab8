import type { Expr, Field } from '../../core/expr.js'
import { compileProjection } from '../compile/index.js'
import type { Operator } from '../pipeline/operator.js'

export interface ProjectOptions {
  readonly input: readonly Field[]
  readonly exprs: readonly Expr[]
}

export function project({ input, exprs }: ProjectOptions): Operator {
  const evaluate = compileProjection(exprs, input)
  return {
    whole: exprs.every((expr) => expr.kind === 'column'),
    push: (batch, arena) => [{ length: batch.length, columns: evaluate(batch, arena) }],
  }
}

/** Where each of `fields` stands in `input`. */
export function positionsOf(fields: readonly Field[], input: readonly Field[]): number[] {
  const positions = new Map(input.map((field, i) => [field.id, i]))
  return fields.map((field) => positions.get(field.id)!)
}
