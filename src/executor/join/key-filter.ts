import type { Allocator } from '../../core/allocator.js'
import { bitmapBytes, isValid, setBit } from '../../core/bitmap.js'
import type { Column, FixedColumn } from '../../core/column.js'
import { selectedRows } from '../compile/selection.js'
import { keepBits, RowHasher } from '../hash/hash-rows.js'
import { NO_RANGE, widenRange } from '../hash/key-packing.js'
import { type KeyWords, wordsOf } from '../hash/key-words.js'
import { batchOf, forEachMorsel } from '../morsel.js'
import { eachRow, routines, splat, wordLanes } from '../routine.js'
import { type Arena, staging } from '../scratch.js'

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

const QUARTERS = [0, 1, 2, 3]
const EVEN_BYTES = Array.from({ length: 16 }, (_, i) => i * 2).join(' ')
const evenBytes = (a: string, b: string): string => `(i8x16.shuffle ${EVEN_BYTES} ${a} ${b})`

/**
 * Sets a bit for each row that passes, 16 rows at a time. Where those lie within 128 bits of the filter, as sorted keys
 * do, one load serves them all. A null may pass. Unless `exact` is set, only a key's first word is looked at.
 */
const passing = routines((width: number, exact: boolean) => {
  const wordOf = (k: number, word: number) => wordLanes(`(i32.add %words #${k * width * 16})`, width, word)
  const placeOf = (k: number) => {
    const place = `(i32x4.sub ${wordOf(k, 0)} ${splat('%min')})`
    const checked =
      exact && width === 2 ? `(v128.or ${place} (i32x4.ne ${wordOf(k, 1)} (i32x4.shr_s ${wordOf(k, 0)} #31)))` : place
    return `(local.set $place${k} (i32x4.min_u ${splat('%size')} ${checked}))`
  }
  const farthest = QUARTERS.map((k) => `(i32x4.sub %place${k} ${splat('%start')})`).reduce(
    (a, b) => `(v128.or ${a} ${b})`,
  )
  const loadFour = (k: number) => `(local.set $at (i32x4.add ${splat('%bits')} (i32x4.shr_u %place${k} #3)))
    ${QUARTERS.map((i) => `(local.set $bytes (v128.load8_lane ${k * 4 + i} (i32x4.extract_lane ${i} %at) %bytes))`).join('')}`
  return {
    params: 'rows words min size bits out',
    locals: 'place0:v128 place1:v128 place2:v128 place3:v128 low:v128 at:v128 bytes:v128 start',
    body: eachRow(
      `${QUARTERS.map(placeOf).join('')}
      (local.set $low ${evenBytes(evenBytes('%place0', '%place1'), evenBytes('%place2', '%place3'))})
      (local.set $start (i32.and (i32x4.extract_lane 0 %place0) #-8))
      (if (v128.any_true (i32x4.shr_u ${farthest} #7))
        (then ${QUARTERS.map(loadFour).join('')})
        (else (local.set $bytes (i8x16.swizzle (v128.load (i32.add %bits (i32.shr_u %start #3)))
          (i8x16.shr_u (i8x16.sub %low (i8x16.splat %start)) #3)))))
      (i32.store16 (i32.add %out (i32.shr_u %row #3)) (i8x16.bitmask (i8x16.ne (i8x16.splat #0) (v128.and %bytes
        (i8x16.swizzle (v128.const i8x16 1 2 4 8 16 32 64 128 0 0 0 0 0 0 0 0) (v128.and %low (i8x16.splat #7)))))))`,
      16,
    ),
  }
})

/** Makes the function that gives the rows which may have one of the keys. It keeps the bitmap in `home`. */
export function keyTester({ min, size, bits }: KeyFilter, home: Arena): (column: Column, arena: Arena) => Int32Array {
  const hasher = new RowHasher()
  const bitmap = home.addressOf(bits)
  return (column, arena) => {
    const { length } = column
    const passed = arena.allocate(Uint8Array, bitmapBytes(length))
    const { words, width } = testedWords(min === undefined, size, column, hasher, arena)
    staging.release()
    passing(width, false)(length, staging.addressOf(words), min ?? 0, size, bitmap, passed.byteOffset)
    return selectedRows(passed, length, arena)
  }
}

/** The bit of each row that is one of the keys, for a filter that has a `min`. That of a null row means nothing. */
export function markMembers({ min, size, bits }: KeyFilter, column: FixedColumn, arena: Arena): Uint8Array {
  const marks = arena.allocate(Uint8Array, bitmapBytes(column.length))
  const { words, width } = wordsOf(column, arena)
  staging.release()
  passing(width, true)(column.length, staging.addressOf(words), min!, size, staging.addressOf(bits), marks.byteOffset)
  return marks
}
