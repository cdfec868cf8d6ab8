import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { NOTHING, type Operator, type Output } from './operator.js'
import { RowBuffer } from './row-buffer.js'

/** The operator that handles all of its input at once, as one batch that lasts as `memory` does. */
export function wholeInput(memory: Allocator, handle: (batch: Batch) => Output): Operator {
  const buffer = new RowBuffer()
  return {
    whole: true,
    push(batch) {
      buffer.add(batch)
      return NOTHING
    },
    finish: () => [handle(buffer.joined(memory))],
    close: () => buffer.clear(),
  }
}
