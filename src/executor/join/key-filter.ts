import type { Allocator } from '../../core/allocator.js'
import { bitmapBytes, isValid, setBit } from '../../core/bitmap.js'
import type { Column } from '../../core/column.js'
import { keepBits, RowHasher } from '../hash/hash-rows.js'
import { NO_RANGE, widenRange } from '../hash/key-packing.js'
import { type KeyWords, wordsOf } from '../hash/key-words.js'
import { batchOf, forEachMorsel } from '../morsel.js'
import { bitsFrom, eachRow, increase, item, routines, store } from '../routine.js'
import type { Arena } from '../scratch.js'

/**
 * Tells cheaply, from a bitmap small enough for the cache, which rows may have one of a set of keys. A bit stands for
 * one integer from `min` on or, without `min`, for all keys with one hash.
 */
export interface KeyFilter {
  readonly min: number | undefined
  readonly size: number
  /** One more than `size`, which is never set. */
  readonly bits: Uint8Array
}

const BITS_PER_HASHED_KEY = 16
const MIN_EXACT_BITS = 1 << 23
const MAX_BITS = 1 << 28

/** Each row's key as the words that a filter tests. */
function testedWords(hashed: boolean, size: number, column: Column, hasher: RowHasher, working: Arena): KeyWords {
  if (!hashed && column.layout === 'fixed') return wordsOf(column, working)
  const words = hasher.hash(batchOf([column]), working)
  keepBits(words, size)
  return { words, width: 1, validity: column.validity }
}

function setBits({ words, width, validity }: KeyWords, rows: number, min: number, bits: Uint8Array): void {
  for (let row = 0; row < rows; row++) if (isValid(validity, row)) setBit(bits, words[row * width]! - min)
}

export function buildKeyFilter(keys: Column, memory: Allocator): KeyFilter {
  let range = { ...NO_RANGE, wide: keys.layout !== 'fixed' }
  forEachMorsel(batchOf([keys]), ({ columns: [column], length }, _, arena) => {
    if (column!.layout === 'fixed') range = widenRange(range, wordsOf(column!, arena), length, false, arena)
  })
  const hashedSize = Math.min(2 ** Math.ceil(Math.log2(keys.length * BITS_PER_HASHED_KEY + 4096)), MAX_BITS)
  const span = range.max - range.min + 1
  const hashed = range.wide || span > Math.max(hashedSize, MIN_EXACT_BITS)
  const size = hashed ? hashedSize : span
  const bits = memory.allocate(Uint8Array, bitmapBytes(size + 1))
  const hasher = new RowHasher()
  forEachMorsel(batchOf([keys]), ({ columns: [column], length }, _, arena) => {
    setBits(testedWords(hashed, size, column!, hasher, arena), length, hashed ? 0 : range.min, bits)
  })
  return { min: hashed ? undefined : range.min, size, bits }
}

/** Only a key's first word is looked at, and a null may pass. The join compares the keys anyway. */
const passing = routines((width: number) => ({
  params: 'rows words min size bits out',
  locals: 'bit count',
  body: `${eachRow(`
    (local.set $bit (i32.sub (i32.load ${item('%words', '%row', width * 4)}) %min))
    (local.set $bit (select %bit %size (i32.lt_u %bit %size)))
    ${store('%out', '%count', '%row')}
    ${increase('count', `(i32.and ${bitsFrom('%bits', '%bit')} #1)`)}`)}
    (return %count)`,
}))

/** Makes the function that gives the rows which may have one of the keys. It keeps the bitmap in `home`. */
export function keyTester({ min, size, bits }: KeyFilter, home: Arena): (column: Column, arena: Arena) => Int32Array {
  const hasher = new RowHasher()
  const bitmap = home.addressOf(bits)
  return (column, arena) => {
    const rows = arena.allocate(Int32Array, column.length)
    const { words, width } = testedWords(min === undefined, size, column, hasher, arena)
    return rows.subarray(
      0,
      passing(width)(rows.length, arena.addressOf(words), min ?? 0, size, bitmap, rows.byteOffset),
    )
  }
}
