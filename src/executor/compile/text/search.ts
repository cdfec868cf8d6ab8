import { newBitmap } from '../../../core/bitmap.js'
import type { BytesColumn, Values } from '../../../core/column.js'
import type { Arena } from '../../scratch.js'
import { assemble } from '../simd/assemble.js'
import { usedBytes } from './spans.js'

/** Where in a row some bytes have to be. */
type Place = 'whole' | 'start' | 'end'

type Test = (offsets: number, data: number, rows: number, needle: number, size: number, bits: number) => void

interface Routines extends Record<Place | 'inOrder', Test> {
  /** The address of the first occurrence that lies between two addresses, or -1. */
  find(from: number, to: number, needle: number, size: number): number
  /** Writes the bytes and the end offsets of the items between the needles, and the end offset of each row's list. */
  split(...args: [...Parameters<Test>, ends: number, lists: number]): void
}

const TEST_PARAMS = `(param $offsets i32) (param $data i32) (param $rows i32) (param $needle i32) (param $size i32)
  (param $bits i32)`

const SAME = `
  (func $same (param $a i32) (param $b i32) (param $size i32) (result i32) (local $equal i32)
    (loop $next
      (local.set $equal (i32.ctz (i32.xor (i32.const -1)
        (i8x16.bitmask (i8x16.eq (v128.load (local.get $a)) (v128.load (local.get $b)))))))
      (if (i32.ge_u (local.get $equal) (local.get $size)) (then (return (i32.const 1))))
      (local.set $a (i32.add (local.get $a) (i32.const 16)))
      (local.set $b (i32.add (local.get $b) (i32.const 16)))
      (local.set $size (i32.sub (local.get $size) (i32.const 16)))
      (br_if $next (i32.eq (local.get $equal) (i32.const 16))))
    (i32.const 0))`

const candidates = (offset: number) => `(i8x16.bitmask (v128.and
  (i8x16.eq (local.get $first) (v128.load offset=${offset} (local.get $from)))
  (i8x16.eq (local.get $last) (v128.load offset=${offset} (i32.add (local.get $from) (local.get $gap))))))`

/** Looks for the first and the last byte together, at 32 places at a time. */
const FIND = `
  (func $find (export "find") (param $from i32) (param $to i32) (param $needle i32) (param $size i32) (result i32)
    (local $first v128) (local $last v128) (local $gap i32) (local $hits i32) (local $at i32)
    (local.set $gap (i32.sub (local.get $size) (i32.const 1)))
    (local.set $first (v128.load8_splat (local.get $needle)))
    (local.set $last (v128.load8_splat (i32.add (local.get $needle) (local.get $gap))))
    (local.set $to (i32.sub (local.get $to) (local.get $size)))
    (block $none (loop $block
      (br_if $none (i32.gt_s (local.get $from) (local.get $to)))
      (local.set $hits (i32.or ${candidates(0)} (i32.shl ${candidates(16)} (i32.const 16))))
      (if (local.get $hits) (then (loop $hit
        (local.set $at (i32.add (local.get $from) (i32.ctz (local.get $hits))))
        (br_if $none (i32.gt_s (local.get $at) (local.get $to)))
        (if (call $same (local.get $at) (local.get $needle) (local.get $size)) (then (return (local.get $at))))
        (br_if $hit (local.tee $hits (i32.and (local.get $hits) (i32.sub (local.get $hits) (i32.const 1))))))))
      (local.set $from (i32.add (local.get $from) (i32.const 32)))
      (br $block)))
    (i32.const -1))`

/**
 * `$needle` is a table of `$size` words: the address and size of each part. The first is sought through all rows at once, and the others
 * in the rest of the row where it turns up.
 */
const IN_ORDER = `
  (func (export "inOrder") ${TEST_PARAMS}
    (local $at i32) (local $limit i32) (local $row i32) (local $end i32) (local $part i32) (local $byte i32)
    (local.set $at (i32.add (local.get $data) (i32.load (local.get $offsets))))
    (local.set $limit (i32.add (local.get $data)
      (i32.load (i32.add (local.get $offsets) (i32.shl (local.get $rows) (i32.const 2))))))
    (local.set $size (i32.add (local.get $needle) (i32.shl (local.get $size) (i32.const 2))))
    (local.set $row (i32.const -1))
    (loop $search
      (local.set $at (call $find (local.get $at) (local.get $limit)
        (i32.load (local.get $needle)) (i32.load offset=4 (local.get $needle))))
      (if (i32.lt_s (local.get $at) (i32.const 0)) (then (return)))
      (loop $skip
        (local.set $row (i32.add (local.get $row) (i32.const 1)))
        (local.set $offsets (i32.add (local.get $offsets) (i32.const 4)))
        (local.set $end (i32.add (local.get $data) (i32.load (local.get $offsets))))
        (br_if $skip (i32.le_s (local.get $end) (local.get $at))))
      (local.set $part (local.get $needle))
      (block $missing
        (loop $parts
          (local.set $at (i32.add (local.get $at) (i32.load offset=4 (local.get $part))))
          (br_if $missing (i32.gt_s (local.get $at) (local.get $end)))
          (if (i32.lt_u (local.tee $part (i32.add (local.get $part) (i32.const 8))) (local.get $size)) (then
            (local.set $at (call $find (local.get $at) (local.get $end)
              (i32.load (local.get $part)) (i32.load offset=4 (local.get $part))))
            (br_if $missing (i32.lt_s (local.get $at) (i32.const 0)))
            (br $parts))))
        (local.set $byte (i32.add (local.get $bits) (i32.shr_u (local.get $row) (i32.const 3))))
        (i32.store8 (local.get $byte) (i32.or (i32.load8_u (local.get $byte))
          (i32.shl (i32.const 1) (i32.and (local.get $row) (i32.const 7))))))
      (local.set $at (local.get $end))
      (br $search)))`

/** An empty row has one empty item. Copies may reach 15 bytes too far. */
const SPLIT = `
  (func (export "split") (param $offsets i32) (param $data i32) (param $rows i32) (param $needle i32) (param $size i32)
    (param $out i32) (param $ends i32) (param $lists i32)
    (local $at i32) (local $end i32) (local $found i32) (local $stop i32) (local $bytes i32) (local $items i32)
    (loop $next
      (local.set $at (i32.add (local.get $data) (i32.load (local.get $offsets))))
      (local.set $end (i32.add (local.get $data) (i32.load (local.tee $offsets (i32.add (local.get $offsets) (i32.const 4))))))
      (loop $item
        (local.set $found (call $find (local.get $at) (local.get $end) (local.get $needle) (local.get $size)))
        (local.set $stop (select (local.get $end) (local.get $found) (i32.lt_s (local.get $found) (i32.const 0))))
        (loop $copy
          (v128.store (i32.add (local.get $out) (local.get $bytes)) (v128.load (local.get $at)))
          (local.set $bytes (i32.add (local.get $bytes) (i32.const 16)))
          (br_if $copy (i32.lt_s (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $stop))))
        (local.set $bytes (i32.sub (local.get $bytes) (i32.sub (local.get $at) (local.get $stop))))
        (local.set $items (i32.add (local.get $items) (i32.const 1)))
        (i32.store (i32.add (local.get $ends) (i32.shl (local.get $items) (i32.const 2))) (local.get $bytes))
        (local.set $at (i32.add (local.get $stop) (local.get $size)))
        (br_if $item (i32.ge_s (local.get $found) (i32.const 0))))
      (i32.store (local.tee $lists (i32.add (local.get $lists) (i32.const 4))) (local.get $items))
      (br_if $next (local.tee $rows (i32.sub (local.get $rows) (i32.const 1))))))`

const MERGE_WORD = '(i32.store (local.get $bits) (i32.or (i32.load (local.get $bits)) (local.get $word)))'

/** Ends a loop `$next` that has put the bit of `$row` into `$word`. The words are merged into a cleared bitmap. */
export const NEXT_ROW = `
    (if (i32.eqz (i32.and (local.tee $row (i32.add (local.get $row) (i32.const 1))) (i32.const 31))) (then
      ${MERGE_WORD}
      (local.set $bits (i32.add (local.get $bits) (i32.const 4)))
      (local.set $word (i32.const 0))))
    (br_if $next (i32.lt_u (local.get $row) (local.get $rows))))
  ${MERGE_WORD}`

/** Settles up to 16 bytes without a branch. Only rows that pass are compared further. */
function placed(place: Place): string {
  const fits = `(${place === 'whole' ? 'i32.eq' : 'i32.ge_s'} (i32.sub (local.get $end) (local.get $start)) (local.get $size))`
  const from =
    place === 'end'
      ? `(select (i32.sub (local.get $end) (local.get $size)) (local.get $start) ${fits})`
      : '(local.get $start)'
  return `
    (func (export "${place}") ${TEST_PARAMS}
      (local $head v128) (local $mask v128) (local $row i32) (local $start i32) (local $end i32) (local $at i32)
      (local $hit i32) (local $word i32)
      (local.set $head (v128.load (local.get $needle)))
      (local.set $mask (i8x16.lt_u (v128.const i8x16 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
        (i8x16.splat (select (local.get $size) (i32.const 16) (i32.lt_u (local.get $size) (i32.const 16))))))
      (local.set $end (i32.load (local.get $offsets)))
      (loop $next
        (local.set $start (local.get $end))
        (local.set $end (i32.load (local.tee $offsets (i32.add (local.get $offsets) (i32.const 4)))))
        (local.set $at (i32.add (local.get $data) ${from}))
        (local.set $hit (i32.and ${fits} (i32.eqz
          (v128.any_true (v128.and (local.get $mask) (v128.xor (local.get $head) (v128.load (local.get $at))))))))
        (if (i32.and (local.get $hit) (i32.gt_u (local.get $size) (i32.const 16)))
          (then (local.set $hit (call $same (local.get $at) (local.get $needle) (local.get $size)))))
        (local.set $word (i32.or (local.get $word) (i32.shl (local.get $hit) (local.get $row))))
        ${NEXT_ROW})`
}

let assembled: Routines | undefined

export function searchRoutines(): Routines {
  assembled ??= assemble<Routines>(
    [SAME, FIND, IN_ORDER, SPLIT, placed('whole'), placed('start'), placed('end')].join(''),
  )
  return assembled
}

/** Where a routine can read these bytes, of which there may be none. */
export const addressOfBytes = (bytes: Values, arena: Arena): number => (bytes.length > 0 ? arena.addressOf(bytes) : 0)

/** The address to which the column's offsets are to be added. */
export const dataAddress = (column: BytesColumn, arena: Arena): number =>
  addressOfBytes(usedBytes(column), arena) - column.offsets[0]!

/** The bitmap of the rows that pass the test with any of the needles. */
function run(test: Test, column: BytesColumn, needles: readonly Values[], arena: Arena): Uint8Array {
  const { length } = column
  const bits = newBitmap(length, false, arena)
  if (length === 0) return bits
  const [offsets, data] = [arena.addressOf(column.offsets), dataAddress(column, arena)]
  for (const needle of needles)
    test(offsets, data, length, addressOfBytes(needle, arena), needle.length, bits.byteOffset)
  return bits
}

/** The bitmap of the rows that have these bytes at this end. */
export function rowsWith(column: BytesColumn, needle: Uint8Array, place: 'start' | 'end', arena: Arena): Uint8Array {
  return run(searchRoutines()[place], column, [needle], arena)
}

export function rowsEqualToAny(column: BytesColumn, values: readonly Uint8Array[], arena: Arena): Uint8Array {
  return run(searchRoutines().whole, column, values, arena)
}

/** The bitmap of the rows that hold all these parts, one after another. There is at least one, and none is empty. */
export function rowsContaining(column: BytesColumn, parts: readonly Uint8Array[], arena: Arena): Uint8Array {
  const table = Int32Array.from(parts.flatMap((part) => [arena.addressOf(part), part.length]))
  return run(searchRoutines().inOrder, column, [table], arena)
}
