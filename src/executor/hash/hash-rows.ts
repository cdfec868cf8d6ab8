import type { Allocator } from '../../core/allocator.js'
import type { Batch, Column } from '../../core/column.js'
import { eachRow, item, laneMask, routines, wordLanes } from '../routine.js'
import type { Arena } from '../scratch.js'
import { hashStrings } from './hash-strings.js'
import { type KeyWords, wordsOf } from './key-words.js'
import { hashCode } from './mix.js'
import { leavesOf, listsAsBytes } from './nested-keys.js'
import { PerEntry } from './per-entry.js'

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

/** Turns key columns into words, with a hash for each value of varying length. */
class ValueHasher {
  readonly #perEntry: PerEntry[] = []
  readonly #items: ValueHasher[] = []

  wordsOf(columns: readonly Column[], working: Allocator): KeyWords[] {
    return leavesOf(columns, working).map((leaf, i) => {
      if (leaf.layout === 'fixed' || leaf.layout === 'bits') return wordsOf(leaf, working)
      const hashed = (words: Int32Array) => ({ words, width: 1, validity: leaf.validity, below: undefined })
      if (leaf.layout === 'bytes') return hashed(hashStrings(leaf, working))
      if (leaf.layout === 'dictionary') {
        this.#perEntry[i] ??= new PerEntry()
        return hashed(this.#perEntry[i].map(leaf, working, hashStrings))
      }
      this.#items[i] ??= new ValueHasher()
      const bytes = listsAsBytes(leaf, (items) => this.#items[i]!.wordsOf([items], working), working)
      return hashed(hashStrings(bytes, working))
    })
  }
}

/** Hashes keys by value, alike on every thread and however their strings are stored. */
export class RowHasher {
  readonly #values = new ValueHasher()
  readonly #seed: number

  /** Each `round` has other hashes, which part the rows that earlier rounds put together. */
  constructor(round = 0) {
    // The seed keeps these hashes independent of those inside a key table.
    this.#seed = 0x2545_f491 ^ Math.imul(round, 0x9e37_79b9)
  }

  hash(keys: Batch, arena: Arena): Int32Array {
    const hashes = arena.allocate(Int32Array, keys.length).fill(this.#seed)
    for (const { words, width, validity } of this.#values.wordsOf(keys.columns, arena)) {
      const nulls = validity === undefined ? 0 : arena.addressOf(validity)
      mixing(width, nulls !== 0)(keys.length, arena.addressOf(words), nulls, hashes.byteOffset)
    }
    return hashes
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
