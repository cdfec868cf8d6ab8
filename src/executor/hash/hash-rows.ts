import type { Allocator } from '../../core/allocator.js'
import { getBit } from '../../core/bitmap.js'
import type { Batch, BytesColumn, Column } from '../../core/column.js'
import { dataViewOf } from '../../core/copy-bytes.js'
import { flattenNested, type KeyWords, wordsOf } from './key-words.js'
import { finishHash, hashBytes, mix } from './mix.js'
import { PerEntry } from './per-entry.js'

function hashStrings({ offsets, data, length }: BytesColumn, memory: Allocator): Int32Array {
  const view = dataViewOf(data)
  const hashes = memory.allocate(Int32Array, length)
  for (let row = 0; row < length; row++) hashes[row] = hashBytes(view, data.length, offsets[row]!, offsets[row + 1]!)
  return hashes
}

function mixKey({ words, width, validity }: KeyWords, hashes: Int32Array): void {
  for (let row = 0; row < hashes.length; row++) {
    let word = words[row * width]!
    for (let k = 1; k < width; k++) word = mix(finishHash(word), words[row * width + k]!)
    hashes[row] = mix(hashes[row]!, validity === undefined ? word : word & -getBit(validity, row))
  }
}

/** Hashes keys by value, alike on every thread and however their strings are stored. */
export class RowHasher {
  readonly #perEntry: PerEntry[] = []

  hash(keys: Batch, working: Allocator): Int32Array {
    // The seed keeps these hashes independent of those inside a key table.
    const hashes = working.allocate(Int32Array, keys.length).fill(0x2545_f491)
    for (const [i, column] of keys.columns.entries()) mixKey(this.#wordsOf(column, i, working), hashes)
    for (let row = 0; row < hashes.length; row++) hashes[row] = finishHash(hashes[row]!)
    return hashes
  }

  #wordsOf(column: Column, position: number, working: Allocator): KeyWords {
    if (column.layout === 'fixed' || column.layout === 'bits') return wordsOf(column, working)
    this.#perEntry[position] ??= new PerEntry()
    const words =
      column.layout === 'dictionary'
        ? this.#perEntry[position].map(column, working, hashStrings)
        : hashStrings(column.layout === 'bytes' ? column : flattenNested(column, working), working)
    return { words, width: 1, validity: column.validity, below: undefined }
  }
}
