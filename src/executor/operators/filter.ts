import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import type { Expr, Field } from '../../core/expr.js'
import { gatherAscending } from '../gather.js'
import { type KeyFilter, keyTester } from '../join/key-filter.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator, type OperatorContext } from '../pipeline/operator.js'
import { RowBuffer } from '../pipeline/row-buffer.js'
import { Arena } from '../scratch.js'
import { positionsOf } from './project.js'
import { selector } from './selector.js'

/** The keys that a later join can match. Applying it is optional. */
export interface KeyCondition {
  readonly key: Expr
  readonly filter: KeyFilter
}

export interface FilterOptions {
  readonly input: readonly Field[]
  readonly predicate: Expr
  readonly keys: readonly KeyCondition[]
  /** Only these are gathered. */
  readonly output: readonly Field[]
}

/** Results below this share of a morsel wait for more, since each batch costs every later step a fixed time. */
const SPARSE_SHARE = 1 / 8

export function filter({ input, predicate, keys, output }: FilterOptions, { morselRows }: OperatorContext): Operator {
  const home = new Arena()
  const tests = keys.map(({ key, filter }) => ({ key, test: keyTester(filter, home) }))
  const select = selector(predicate, tests, input)
  const positions = positionsOf(output, input)
  const waiting = new RowBuffer()

  function release(memory: Allocator): Batch[] {
    const batches = waiting.rows > 0 ? [waiting.joined(memory)] : []
    waiting.clear()
    return batches
  }

  return {
    push(batch, arena) {
      const rows = select(batch, arena)
      if (rows.length === 0) return NOTHING
      const kept = gatherAscending(pickColumns(batch, positions), rows, arena)
      if (kept.length >= batch.length * SPARSE_SHARE || batch.length < morselRows) return [...release(arena), kept]
      waiting.add(kept)
      return waiting.rows >= morselRows * (1 - SPARSE_SHARE) ? release(arena) : NOTHING
    },
    endSplit: () => release(heap),
    close() {
      waiting.clear()
      home.release()
    },
  }
}
