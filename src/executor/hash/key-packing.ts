import type { Allocator } from '../../core/allocator.js'
import { getBit, isValid } from '../../core/bitmap.js'
import type { KeyWords } from './key-words.js'

/** What has been seen of one key: its range while every value fits one word, and whether any was null. */
export interface KeyRange {
  readonly min: number
  readonly max: number
  readonly wide: boolean
  readonly nullable: boolean
}

/** A key that is one digit of a packed word: its value less `min`, or `size` for null. */
interface Digit {
  readonly key: number
  readonly min: number
  /** 0 for a key that has words of its own, so that the digit only tells whether it is null. */
  readonly size: number
  readonly nullable: boolean
  readonly weight: number
}

/** How keys become as few words as their ranges allow. */
export interface Packing {
  readonly packed: readonly (readonly Digit[])[]
  /** The keys that are too wide to pack. */
  readonly raw: readonly { readonly key: number; readonly nullable: boolean }[]
  /** How many values there can be where everything fits one packed word, and otherwise `Infinity`. */
  readonly domain: number
}

const WORD_VALUES = 2 ** 31 - 1
/** Marks a row outside the packing. It stays negative whatever digits are added, so it equals no stored key. */
const OUTSIDE = -(2 ** 31)

export const NO_RANGE: KeyRange = { min: Infinity, max: -Infinity, wide: false, nullable: false }

/** Widens a range to hold these rows too. With `slack`, an end that moves goes further, so that it seldom moves. */
export function widenRange(range: KeyRange, key: KeyWords, rows: number, slack: boolean): KeyRange {
  const seen = range.wide ? range : key.below === undefined ? measure(key, rows) : { min: 0, max: key.below - 1 }
  const nullable = range.nullable || key.validity !== undefined
  if ('wide' in seen && seen.wide) return { ...NO_RANGE, wide: true, nullable }
  const min = Math.min(range.min, seen.min)
  const max = Math.max(range.max, seen.max)
  if (min > max) return { min: 0, max: 0, wide: false, nullable }
  const extra = slack && range.min <= range.max ? Math.ceil((max - min) / 2) : 0
  return {
    min: min < range.min ? Math.max(min - extra, min >= 0 ? 0 : OUTSIDE) : min,
    max: max > range.max ? Math.min(max + extra, WORD_VALUES) : max,
    wide: false,
    nullable,
  }
}

function measure({ words, width, validity }: KeyWords, rows: number): KeyRange {
  let min = WORD_VALUES
  let max = OUTSIDE
  let excess = 0
  for (let row = 0; row < rows; row++) {
    if (!isValid(validity, row)) continue
    const value = words[row * width]!
    if (value < min) min = value
    if (value > max) max = value
    if (width > 1) excess |= words[row * width + 1]! ^ (value >> 31)
  }
  if (excess !== 0 || width > 2) return { ...NO_RANGE, wide: true }
  return min > max ? NO_RANGE : { min, max, wide: false, nullable: false }
}

export function planPacking(ranges: readonly KeyRange[]): Packing {
  const packed: Digit[][] = []
  const raw: { key: number; nullable: boolean }[] = []
  let weight = Infinity
  for (const [key, { min, max, wide, nullable }] of ranges.entries()) {
    const isRaw = wide || max - min + 2 >= WORD_VALUES
    if (isRaw) raw.push({ key, nullable })
    if (isRaw && !nullable) continue
    const size = isRaw ? 0 : max - min + 1
    const base = Math.max(size, 1) + Number(nullable)
    if (weight * base > WORD_VALUES) {
      packed.push([])
      weight = 1
    }
    packed.at(-1)!.push({ key, min: isRaw ? 0 : min, size, nullable, weight })
    weight *= base
  }
  return { packed, raw, domain: raw.length === 0 && packed.length === 1 ? weight : Infinity }
}

/** Keys in packed form: one array for each word. */
export interface PackedKeys {
  readonly words: Int32Array[]
  /** Whether every row fits the packing. Only rows that do can equal a stored key. */
  readonly fits: boolean
}

export function packKeys(packing: Packing, keys: readonly KeyWords[], rows: number, working: Allocator): PackedKeys {
  const words: Int32Array[] = []
  let signs = 0
  for (const digits of packing.packed) {
    const word = working.allocate(Int32Array, rows)
    for (const [i, digit] of digits.entries()) {
      const key = keys[digit.key]!
      if (i > 0 || key.validity !== undefined || digit.size === 0) {
        if (i === 0) word.fill(0)
        signs |= digit.size === 0 ? addNullDigit(key.validity, digit.weight, word) : addDigit(key, digit, word)
      } else {
        signs |= writeFirstDigit(key, digit, word)
      }
    }
    words.push(word)
  }
  for (const { key, nullable } of packing.raw) {
    if (!nullable && keys[key]!.validity !== undefined) signs = OUTSIDE
    for (let k = 0; k < keys[key]!.width; k++) words.push(rawWord(keys[key]!, k, rows, working))
  }
  return { words, fits: signs >= 0 }
}

/** The value less `min`, or a negative number where it is not among the `size` values from there. */
function digitAt(words: Int32Array, width: number, row: number, min: number, size: number): number {
  const value = words[row * width]!
  const digit = (value - min) | 0
  const fitsWord = width === 1 || words[row * width + 1] === value >> 31
  return digit >>> 0 < size >>> 0 && fitsWord ? digit : OUTSIDE
}

function writeFirstDigit({ words, width }: KeyWords, digit: Digit, word: Int32Array): number {
  const min = digit.min | 0
  const size = width > 2 ? 0 : digit.size | 0
  let signs = 0
  for (let row = 0; row < word.length; row++) {
    const value = digitAt(words, width, row, min, size)
    word[row] = value
    signs |= value
  }
  return signs
}

function addDigit({ words, width, validity }: KeyWords, digit: Digit, word: Int32Array): number {
  const min = digit.min | 0
  const size = width > 2 ? 0 : digit.size | 0
  const weight = digit.weight | 0
  const forNull = digit.nullable ? digit.size | 0 : OUTSIDE
  let signs = 0
  for (let row = 0; row < word.length; row++) {
    // Selects without a branch, since nulls fall at random.
    const valid = validity === undefined ? -1 : -getBit(validity, row) | 0
    const value = (digitAt(words, width, row, min, size) & valid) | (forNull & ~valid)
    word[row] = (word[row]! + Math.imul(value & WORD_VALUES, weight)) | (value & OUTSIDE)
    signs |= value
  }
  return signs
}

function addNullDigit(validity: Uint8Array | undefined, weight: number, word: Int32Array): number {
  if (validity === undefined) return 0
  for (let row = 0; row < word.length; row++) word[row]! += (1 - getBit(validity, row)) * weight
  return 0
}

function rawWord({ words, width, validity }: KeyWords, k: number, rows: number, working: Allocator): Int32Array {
  const word = working.allocate(Int32Array, rows)
  for (let row = 0; row < rows; row++) word[row] = isValid(validity, row) ? words[row * width + k]! : 0
  return word
}
