import type { Expr, Field } from '../../core/expr.js'
import { takeBatch } from '../../core/take.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator } from '../pipeline/operator.js'
import { positionsOf } from './project.js'
import { type KeyCondition, selector } from './selector.js'

export interface FilterOptions {
  readonly input: readonly Field[]
  readonly predicate: Expr
  readonly keys: readonly KeyCondition[]
  /** Only these are gathered. */
  readonly output: readonly Field[]
}

export function filter({ input, predicate, keys, output }: FilterOptions): Operator {
  const select = selector(predicate, keys, input)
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
