import type { Allocator } from '../../core/allocator.js'
import { bitmapBytes, isValid, setBit } from '../../core/bitmap.js'
import type { Column } from '../../core/column.js'
import { RowHasher } from '../hash/hash-rows.js'
import { NO_RANGE, widenRange } from '../hash/key-packing.js'
import { type KeyWords, wordsOf } from '../hash/key-words.js'
import { batchOf, forEachMorsel } from '../morsel.js'

/**
 * Tells cheaply, from a bitmap small enough for the cache, which rows may have one of a set of keys. A bit stands for
 * one integer from `min` on or, without `min`, for all keys with one hash.
 */
export interface KeyFilter {
  readonly min: number | undefined
  readonly size: number
  readonly bits: Uint8Array
}

const BITS_PER_HASHED_KEY = 16
const MIN_EXACT_BITS = 1 << 23
const MAX_BITS = 1 << 28

/** Each row's key as the words that a filter tests. */
function testedWords(hashed: boolean, size: number, column: Column, hasher: RowHasher, working: Allocator): KeyWords {
  if (!hashed && column.layout === 'fixed') return wordsOf(column, working)
  const words = hasher.hash(batchOf([column]), working)
  for (let row = 0; row < words.length; row++) words[row]! &= size - 1
  return { words, width: 1, validity: column.validity }
}

function setBits({ words, width, validity }: KeyWords, rows: number, min: number, bits: Uint8Array): void {
  for (let row = 0; row < rows; row++) if (isValid(validity, row)) setBit(bits, words[row * width]! - min)
}

export function buildKeyFilter(keys: Column, memory: Allocator): KeyFilter {
  let range = { ...NO_RANGE, wide: keys.layout !== 'fixed' }
  forEachMorsel(batchOf([keys]), ({ columns: [column], length }, _, arena) => {
    if (column!.layout === 'fixed') range = widenRange(range, wordsOf(column!, arena), length, false)
  })
  const hashedSize = Math.min(2 ** Math.ceil(Math.log2(keys.length * BITS_PER_HASHED_KEY + 4096)), MAX_BITS)
  const span = range.max - range.min + 1
  const hashed = range.wide || span > Math.max(hashedSize, MIN_EXACT_BITS)
  const size = hashed ? hashedSize : span
  const bits = memory.allocate(Uint8Array, bitmapBytes(size))
  const hasher = new RowHasher()
  forEachMorsel(batchOf([keys]), ({ columns: [column], length }, _, arena) => {
    setBits(testedWords(hashed, size, column!, hasher, arena), length, hashed ? 0 : range.min, bits)
  })
  return { min: hashed ? undefined : range.min, size, bits }
}

/** Only a key's first word is looked at, and a null may pass. The join compares the keys anyway. */
function passingRows(
  { words, width }: KeyWords,
  min: number,
  size: number,
  bits: Uint8Array,
  rows: Int32Array,
): number {
  let count = 0
  for (let row = 0, at = 0; row < rows.length; row++, at += width) {
    const bit = (words[at]! - min) | 0
    const inside = ~(bit | (size - 1 - bit)) >> 31
    rows[count] = row
    count += (bits[(bit & inside) >>> 3]! >>> (bit & 7)) & inside & 1
  }
  return count
}

/** Makes the function that gives the rows which may have one of the keys. */
export function keyTester({ min, size, bits }: KeyFilter): (column: Column, working: Allocator) => Int32Array {
  const hasher = new RowHasher()
  return (column, working) => {
    const rows = working.allocate(Int32Array, column.length)
    const words = testedWords(min === undefined, size, column, hasher, working)
    return rows.subarray(0, passingRows(words, (min ?? 0) | 0, size | 0, bits, rows))
  }
}
