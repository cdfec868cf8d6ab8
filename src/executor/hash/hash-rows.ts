import type { Allocator } from '../../core/allocator.js'
import type { Batch, BytesColumn, Column } from '../../core/column.js'
import { dataViewOf } from '../../core/copy-bytes.js'
import { eachRow, item, laneMask, routines, wordLanes } from '../routine.js'
import type { Arena } from '../scratch.js'
import { flattenNested, type KeyWords, wordsOf } from './key-words.js'
import { hashBytes, hashCode } from './mix.js'
import { PerEntry } from './per-entry.js'

function hashStrings({ offsets, data, length }: BytesColumn, memory: Allocator): Int32Array {
  const view = dataViewOf(data)
  const hashes = memory.allocate(Int32Array, length)
  for (let row = 0; row < length; row++) hashes[row] = hashBytes(view, data.length, offsets[row]!, offsets[row + 1]!)
  return hashes
}

/** Folds a key into each row's hash. A null counts as zeros. */
const mixing = routines((width: number, nullable: boolean) => {
  const words = Array.from({ length: width }, (_, k) => wordLanes('%words', width, k))
  const valid = words.map((word) => (nullable ? `(v128.and ${word} ${laneMask('%validity')})` : word))
  const hashes = item('%hashes')
  return {
    params: 'rows words validity hashes',
    locals: 'hash:v128',
    body: eachRow(`(v128.store ${hashes} ${hashCode('i32x4', [`(v128.load ${hashes})`, ...valid])})`, 4),
  }
})

/** Hashes keys by value, alike on every thread and however their strings are stored. */
export class RowHasher {
  readonly #perEntry: PerEntry[] = []
  readonly #seed: number

  /** Each `round` has other hashes, which part the rows that earlier rounds put together. */
  constructor(round = 0) {
    // The seed keeps these hashes independent of those inside a key table.
    this.#seed = 0x2545_f491 ^ Math.imul(round, 0x9e37_79b9)
  }

  hash(keys: Batch, arena: Arena): Int32Array {
    const hashes = arena.allocate(Int32Array, keys.length).fill(this.#seed)
    for (const [i, column] of keys.columns.entries()) {
      const { words, width, validity } = this.#wordsOf(column, i, arena)
      const nulls = validity === undefined ? 0 : arena.addressOf(validity)
      mixing(width, nulls !== 0)(keys.length, arena.addressOf(words), nulls, hashes.byteOffset)
    }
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

const masking = routines(() => ({
  params: 'rows hashes mask',
  body: eachRow(`(v128.store ${item('%hashes')} (v128.and (v128.load ${item('%hashes')}) (i32x4.splat %mask)))`, 4),
}))

/** Turns hashes in scratch memory into numbers below `count`, a power of two. */
export function keepBits(hashes: Int32Array, count: number): void {
  masking()(hashes.length, hashes.byteOffset, count - 1)
}
