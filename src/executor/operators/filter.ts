import type { Expr, Field } from '../../core/expr.js'
import { takeBatch } from '../../core/take.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator } from '../pipeline/operator.js'
import { positionsOf } from './project.js'
import { selector } from './selector.js'

export interface FilterOptions {
  readonly input: readonly Field[]
  readonly predicate: Expr
  /** Only these are gathered. */
  readonly output: readonly Field[]
}

export function filter({ input, predicate, output }: FilterOptions): Operator {
  const select = selector(predicate, input)
  const positions = positionsOf(output, input)
  return {
    push(batch, arena) {
      const rows = select(batch, arena)
      if (rows.length === 0) return NOTHING
      const kept = pickColumns(batch, positions)
      return [rows.length === batch.length ? kept : takeBatch(kept, rows, arena)]
    },
  }
}
