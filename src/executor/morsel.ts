import type { Batch, Column } from '../core/column.js'
import { sliceBatch } from '../core/slice.js'
import { Arena } from './scratch.js'

/** Rows that an operator handles at once, few enough that its arrays stay in the processor's cache. */
export const MORSEL_ROWS = 16_384
/** Morsels in a split, which is a thread's unit of work and the size of the batches that come out. */
export const SPLIT_MORSELS = 8

/** Visits a large batch one morsel at a time, with scratch memory that lasts for one visit. */
export function forEachMorsel(batch: Batch, visit: (morsel: Batch, start: number, arena: Arena) => void): void {
  const arena = new Arena()
  try {
    for (let start = 0; start < batch.length; start += MORSEL_ROWS) {
      visit(sliceBatch(batch, start, Math.min(start + MORSEL_ROWS, batch.length)), start, arena)
      arena.release()
    }
  } finally {
    arena.release()
  }
}

export const batchOf = (columns: readonly Column[]): Batch => ({ length: columns[0]!.length, columns })

export function pickColumns({ length, columns }: Batch, positions: readonly number[]): Batch {
  return { length, columns: positions.map((position) => columns[position]!) }
}
