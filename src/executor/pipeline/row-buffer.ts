import { type Allocator, heap } from '../../core/allocator.js'
import { type Batch, batchByteSize } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { rejoinSlices } from '../../core/slice.js'
import { Arena, isScratch } from '../scratch.js'
import { everyArray, retainColumn } from './retain.js'

/** Joins one or more batches into one that lasts as `memory` does, copying as little as it can. */
export function joinBatches(batches: readonly Batch[], memory: Allocator): Batch {
  return {
    length: batches.reduce((total, batch) => total + batch.length, 0),
    columns: batches[0]!.columns.map((_, i) =>
      retainColumn(rejoinSlices(batches.map((batch) => batch.columns[i]!)), memory),
    ),
  }
}

/** Scratch memory never shrinks, so only this much of it holds waiting rows. */
const MAX_STAGED_BYTES = 32 << 20

/** Keeps the batches that an operator is pushed. */
export class RowBuffer {
  rows = 0
  bytes = 0
  #batches: Batch[] = []
  readonly #staging = new Arena()

  add(batch: Batch): void {
    const memory = this.bytes < MAX_STAGED_BYTES ? this.#staging : undefined
    const columns = batch.columns.map((column) =>
      everyArray(column, (array) => !isScratch(array)) ? column : concatColumns(column.type, [column], memory),
    )
    this.#batches.push({ length: batch.length, columns })
    this.rows += batch.length
    this.bytes += batchByteSize(batch)
  }

  /** All the rows as one batch; there must be some. Without `memory`, the batch lasts only until `clear`. */
  joined(memory?: Allocator): Batch {
    if (memory === undefined && this.#batches.length === 1) return this.#batches[0]!
    return joinBatches(this.#batches, memory ?? (this.bytes < MAX_STAGED_BYTES ? this.#staging : heap))
  }

  clear(): void {
    this.#batches = []
    this.rows = 0
    this.bytes = 0
    this.#staging.release()
  }
}
