import { isAscii } from 'node:buffer'
import { clearBit, newBitmap } from '../../../core/bitmap.js'
import { type BytesColumn, type Column, type FixedColumn, fixedColumn, viewAs } from '../../../core/column.js'
import { decodeDictionary } from '../../../core/take.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import { entriesOf } from '../functions/rows.js'
import type { ColumnContext } from '../lowering.js'

/** Row `i` is the bytes of `data` from `starts[i]` up to `ends[i]`. */
export interface Spans {
  readonly data: Uint8Array
  readonly starts: Int32Array
  readonly ends: Int32Array
}

export function spansOf(column: Column, arena: Arena): Spans {
  const { entries, indices } = entriesOf(column)
  const { data, offsets } = entries
  if (indices === undefined) return { data, starts: offsets.subarray(0, column.length), ends: offsets.subarray(1) }
  const [starts, ends] = [arena.allocate(Int32Array, indices.length), arena.allocate(Int32Array, indices.length)]
  if (entries.length === 1) return { data, starts: starts.fill(offsets[0]!), ends: ends.fill(offsets[1]!) }
  for (let row = 0; row < indices.length; row++) {
    starts[row] = offsets[indices[row]!]!
    ends[row] = offsets[indices[row]! + 1]!
  }
  return { data, starts, ends }
}

/** The rows one after another in one buffer. */
export const flat = (column: Column, arena: Arena): BytesColumn =>
  column.layout === 'dictionary' ? decodeDictionary(column, arena) : (column as BytesColumn)

/** Whether all rows are the same, as those of a literal are. */
export const hasOneEntry = (column: Column): boolean =>
  column.layout === 'dictionary' && column.dictionary.entries.length === 1

/** The int64 column of a count, which is null where that is negative. The count also sees null rows. */
export function countRows({ length, arena }: ColumnContext, count: (row: number) => number): Column {
  const values = arena.allocate(BigInt64Array, length)
  const words = viewAs(Int32Array, values)
  let validity: Uint8Array | undefined
  for (let row = 0; row < length; row++) {
    const value = count(row)
    words[row * 2] = value
    words[row * 2 + 1] = 0
    if (value >= 0) continue
    validity ??= newBitmap(length, true, arena)
    clearBit(validity, row)
  }
  return fixedColumn(types.int64, values, validity)
}

export const usedBytes = ({ data, offsets, length }: BytesColumn): Uint8Array =>
  data.subarray(offsets[0]!, offsets[length]!)

export const isAllAscii = (column: BytesColumn): boolean => isAscii(usedBytes(column))

const encoder = new TextEncoder()
export const utf8 = (text: string): Uint8Array => encoder.encode(text)

export const isContinuation = (byte: number): boolean => (byte & 0xc0) === 0x80

export function countChars(data: Uint8Array, start: number, end: number): number {
  let count = 0
  for (let at = start; at < end; at++) count += Number(!isContinuation(data[at]!))
  return count
}

/** The place `count` characters after `at`, or `end`. */
export function skipChars(data: Uint8Array, at: number, end: number, count: number): number {
  for (; count > 0 && at < end; count--) {
    at++
    while (at < end && isContinuation(data[at]!)) at++
  }
  return at
}

/** 64-bit integers in 32 bits. Those that do not fit are beyond any string, and so is what they become. */
export function countsOf(column: Column, arena: Arena): Int32Array {
  const words = viewAs(Int32Array, (column as FixedColumn).values)
  const counts = arena.allocate(Int32Array, column.length)
  const signed = column.type.kind === 'int64'
  for (let row = 0; row < counts.length; row++) {
    const low = words[row * 2]!
    const high = words[row * 2 + 1]!
    const sign = signed ? high >> 31 : 0
    counts[row] = high === sign && low >> 31 === sign ? low : 0x7fff_ffff ^ sign
  }
  return counts
}
