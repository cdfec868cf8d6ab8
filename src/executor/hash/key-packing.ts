import { EXISTING_LANES, eachRow, item, laneMask, routines, splat, wordLanes } from '../routine.js'
import type { Arena } from '../scratch.js'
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
export function widenRange(range: KeyRange, key: KeyWords, rows: number, slack: boolean, arena: Arena): KeyRange {
  const seen = range.wide ? range : key.below === undefined ? measure(key, rows, arena) : { min: 0, max: key.below - 1 }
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

/** Lanes of ones where a two-word key is its low word, sign-extended. */
const fitsWord = (width: number): string =>
  width === 2 ? `(i32x4.eq ${wordLanes('%words', 2, 1)} (i32x4.shr_s %value #31))` : splat(width === 1 ? '#-1' : '#0')

const measuring = routines((width: number, nullable: boolean) => ({
  params: 'rows words validity out',
  locals: 'value:v128 counts:v128 min:v128 max:v128 wide:v128',
  body: `
    (local.set $min ${splat(`#${WORD_VALUES}`)}) (local.set $max ${splat(`#${OUTSIDE}`)})
    ${eachRow(
      `(local.set $value ${wordLanes('%words', width, 0)})
      (local.set $counts ${nullable ? `(v128.and ${EXISTING_LANES} ${laneMask('%validity')})` : EXISTING_LANES})
      (local.set $min (i32x4.min_s %min (v128.bitselect %value %min %counts)))
      (local.set $max (i32x4.max_s %max (v128.bitselect %value %max %counts)))
      (local.set $wide (v128.or %wide (v128.andnot %counts ${fitsWord(width)})))`,
      4,
    )}
    (v128.store %out %min) (v128.store offset=16 %out %max)
    (return (v128.any_true %wide))`,
}))

function measure({ words, width, validity }: KeyWords, rows: number, arena: Arena): KeyRange {
  const ends = arena.allocate(Int32Array, 8)
  const nulls = validity === undefined ? 0 : arena.addressOf(validity)
  const wide = measuring(width, nulls !== 0)(rows, arena.addressOf(words), nulls, ends.byteOffset) !== 0
  if (wide || width > 2) return { ...NO_RANGE, wide: true }
  const [min, max] = [Math.min(...ends.subarray(0, 4)), Math.max(...ends.subarray(4))]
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

/** Keys in packed form, in scratch memory. */
export interface PackedKeys {
  readonly rows: number
  /** The address of each word's array. */
  readonly words: number[]
  /** Whether every row fits the packing. Only rows that do can equal a stored key. */
  readonly fits: boolean
}

/** Adds a digit to each row's word, and tells whether any was outside. A `width` of 0 only tells null from not. */
const addingDigit = routines((width: number, nullable: boolean, first: boolean) => ({
  params: 'rows words validity min size forNull weight out',
  locals: 'value:v128 digit:v128 signs:v128',
  body: `${eachRow(
    `${
      width === 0
        ? `(local.set $digit ${splat('#0')})`
        : `(local.set $value ${wordLanes('%words', width, 0)})
          (local.set $digit (i32x4.sub %value ${splat('%min')}))
          (local.set $digit (v128.bitselect %digit ${splat(`#${OUTSIDE}`)}
            (v128.and (i32x4.lt_u %digit ${splat('%size')}) ${fitsWord(width)})))`
    }
    ${nullable ? `(local.set $digit (v128.bitselect %digit ${splat('%forNull')} ${laneMask('%validity')}))` : ''}
    (local.set $signs (v128.or %signs (v128.and %digit ${EXISTING_LANES})))
    (v128.store ${item('%out')} ${
      first
        ? '%digit'
        : `(v128.or (v128.and %digit ${splat(`#${OUTSIDE}`)}) (i32x4.add (v128.load ${item('%out')})
            (i32x4.mul (v128.and %digit ${splat(`#${WORD_VALUES}`)}) ${splat('%weight')})))`
    })`,
    4,
  )}
  (return (i32x4.bitmask %signs))`,
}))

/** Splits keys into an array for each of their words, with zeros for a null. */
const splitting = routines((width: number, nullable: boolean) => ({
  params: 'rows words validity out gap',
  body: eachRow(
    Array.from({ length: width }, (_, k) => {
      const word = wordLanes('%words', width, k)
      const place = item(`(i32.add %out (i32.mul %gap #${k}))`)
      return `(v128.store ${place} ${nullable ? `(v128.and ${word} ${laneMask('%validity')})` : word})`
    }).join('\n'),
    4,
  ),
}))

export function packKeys(packing: Packing, keys: readonly KeyWords[], rows: number, arena: Arena): PackedKeys {
  const nullsOf = ({ validity }: KeyWords) => (validity === undefined ? 0 : arena.addressOf(validity))
  const words: number[] = []
  let fits = true
  for (const digits of packing.packed) {
    const out = arena.reserve(rows * 4)
    for (const [i, { key, min, size, nullable, weight }] of digits.entries()) {
      const nulls = nullsOf(keys[key]!)
      const add = addingDigit(size === 0 ? 0 : keys[key]!.width, nulls !== 0, i === 0)
      const source = size === 0 ? 0 : arena.addressOf(keys[key]!.words)
      if (add(rows, source, nulls, min, size, nullable ? Math.max(size, 1) : OUTSIDE, weight, out) !== 0) fits = false
    }
    words.push(out)
  }
  for (const { key, nullable } of packing.raw) {
    const { width } = keys[key]!
    const nulls = nullsOf(keys[key]!)
    if (!nullable && nulls !== 0) fits = false
    const gap = Math.ceil(rows / 4) * 16
    const out = arena.reserve(gap * width)
    splitting(width, nulls !== 0)(rows, arena.addressOf(keys[key]!.words), nulls, out, gap)
    for (let k = 0; k < width; k++) words.push(out + gap * k)
  }
  return { rows, words, fits }
}
