import { bitmapBytes } from '../../core/bitmap.js'
import type { Batch } from '../../core/column.js'
import { splitBatch } from '../../core/slice.js'
import { selectedRows } from '../compile/selection.js'
import { gather } from '../gather.js'
import { RowHasher } from '../hash/hash-rows.js'
import { MORSEL_ROWS, pickColumns } from '../morsel.js'
import { eachRow, item, routines, splat } from '../routine.js'
import { Arena } from '../scratch.js'

export interface KeyShareOptions {
  readonly batches: readonly Batch[]
  /** The positions of the key columns. */
  readonly keys: readonly number[]
  /** A power of two. */
  readonly count: number
}

const markingShare = routines(() => {
  const four = (offset: number) =>
    `(i32x4.eq ${splat('%share')} (v128.and ${splat('%mask')} (v128.load offset=${offset} ${item('%hashes')})))`
  const eight = (offset: number) => `(i16x8.narrow_i32x4_s ${four(offset)} ${four(offset + 16)})`
  const bits = `(i8x16.bitmask (i8x16.narrow_i16x8_s ${eight(0)} ${eight(32)}))`
  return {
    params: 'rows hashes mask share out',
    body: eachRow(`(i32.store16 (i32.add %out (i32.shr_u %row #3)) ${bits})`, 16),
  }
})

/** The rows whose keys hash to one share, in their order. Each batch lasts until the next. */
export function* readKeyShare({ batches, keys, count }: KeyShareOptions, share: number): Generator<Batch> {
  const [hasher, arena] = [new RowHasher(), new Arena()]
  try {
    for (const batch of batches) {
      for (const morsel of splitBatch(batch, MORSEL_ROWS * 2)) {
        const hashes = hasher.hash(pickColumns(morsel, keys), arena)
        const marks = arena.allocate(Uint8Array, bitmapBytes(morsel.length))
        markingShare()(morsel.length, hashes.byteOffset, count - 1, share, marks.byteOffset)
        yield gather(morsel, selectedRows(marks, morsel.length, arena), arena)
        arena.release()
      }
    }
  } finally {
    arena.release()
  }
}
