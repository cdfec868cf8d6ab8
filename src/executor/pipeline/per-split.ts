import type { Batch } from '../../core/column.js'
import { Arena } from '../scratch.js'
import { NOTHING, type Operator, type Output } from './operator.js'
import { RowBuffer } from './row-buffer.js'

/** The operator that handles all the rows of a split at once. `working` lasts until the output has been read. */
export function perSplit(handle: (batch: Batch, working: Arena) => Output): Operator {
  const buffer = new RowBuffer()
  const working = new Arena()
  function close(): void {
    buffer.clear()
    working.release()
  }
  return {
    whole: true,
    push(batch) {
      buffer.add(batch)
      return NOTHING
    },
    *endSplit() {
      if (buffer.rows > 0) yield handle(buffer.joined(), working)
      close()
    },
    close,
  }
}
