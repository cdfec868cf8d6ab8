import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { Arena } from '../scratch.js'
import { NOTHING, type Operator, type Output } from './operator.js'
import { RowBuffer } from './row-buffer.js'

/** Scratch memory never shrinks, so larger splits work outside it. */
const MAX_SCRATCH_ROWS = 1 << 19
const MAX_SCRATCH_BYTES = 32 << 20

/**
 * The operator that handles all the rows of a split at once, with the tag of its last batch. `working` lasts until the
 * output has been read.
 */
export function perSplit(handle: (batch: Batch, working: Allocator, tag: unknown) => Output): Operator {
  const buffer = new RowBuffer()
  const working = new Arena()
  let tag: unknown
  function close(): void {
    buffer.clear()
    working.release()
  }
  return {
    whole: true,
    push(batch: Output) {
      tag = batch.tag
      buffer.add(batch)
      return NOTHING
    },
    *endSplit() {
      const fits = buffer.rows <= MAX_SCRATCH_ROWS && buffer.bytes <= MAX_SCRATCH_BYTES
      if (buffer.rows > 0) yield handle(buffer.joined(), fits ? working : heap, tag)
      close()
    },
    close,
  }
}
