import { type Allocator, heap } from '../../core/allocator.js'
import type { BytesColumn, DictionaryColumn } from '../../core/column.js'
import { decodeDictionary } from '../../core/take.js'
import { gatherInt32 } from '../gather.js'

/** Maps the strings of dictionary columns to words: row by row at first, and once per entry when that has come to pay. */
export class PerEntry {
  #recent: { id: string; rows: number; words?: Int32Array } | undefined

  map(
    column: DictionaryColumn,
    working: Allocator,
    compute: (strings: BytesColumn, memory: Allocator) => Int32Array,
  ): Int32Array {
    const { id, entries } = column.dictionary
    if (this.#recent?.id !== id) this.#recent = { id, rows: 0 }
    const recent = this.#recent
    recent.rows += column.length
    if (recent.rows * 4 >= entries.length) recent.words ??= compute(entries, heap)
    return recent.words === undefined
      ? compute(decodeDictionary(column, working), working)
      : gatherInt32(recent.words, column.indices, working)
  }
}
