import { isAscii } from 'node:buffer'
import { type BytesColumn, bytesColumn, type Column, type FixedColumn, viewAs } from '../../../core/column.js'
import { checkOffset, copyRanges } from '../../../core/copy-bytes.js'
import type { Expr } from '../../../core/expr.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import { entriesOf } from '../functions/rows.js'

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
  const spans = newSpans(data, column.length, arena)
  const { starts, ends } = spans
  for (let row = 0; row < indices.length; row++) {
    starts[row] = offsets[indices[row]!]!
    ends[row] = offsets[indices[row]! + 1]!
  }
  return spans
}

export function newSpans(data: Uint8Array, length: number, arena: Arena): Spans {
  return { data, starts: arena.allocate(Int32Array, length), ends: arena.allocate(Int32Array, length) }
}

/** The string column that holds these spans. */
export function gather({ data, starts, ends }: Spans, arena: Arena): BytesColumn {
  const offsets = arena.allocate(Int32Array, starts.length + 1)
  let total = 0
  offsets[0] = 0
  for (let row = 0; row < starts.length; row++) {
    total += ends[row]! - starts[row]!
    offsets[row + 1] = total
  }
  const target = arena.allocate(Uint8Array, checkOffset(total))
  copyRanges(data, starts, target, offsets)
  return bytesColumn(types.string, offsets, target)
}

/** The rows one after another in one buffer. */
export function flat(column: Column, arena: Arena): BytesColumn {
  return column.layout === 'bytes' ? column : { ...gather(spansOf(column, arena), arena), type: column.type }
}

export const usedBytes = ({ data, offsets, length }: BytesColumn): Uint8Array =>
  data.subarray(offsets[0]!, offsets[length]!)

export const isAllAscii = (column: BytesColumn): boolean => isAscii(usedBytes(column))

/** The text of a literal that is not null. */
export const constantText = (expr: Expr | undefined): string | undefined =>
  expr?.kind === 'literal' && typeof expr.value === 'string' ? expr.value : undefined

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
