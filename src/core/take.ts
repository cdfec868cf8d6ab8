import { type Allocator, heap } from './allocator.js'
import { bitmapBytes, bothValid, isValid } from './bitmap.js'
import {
  arrayTypeOf,
  type Batch,
  type BytesColumn,
  bitsColumn,
  bytesColumn,
  byteWidthOf,
  type Column,
  type DictionaryColumn,
  dictionaryColumn,
  type FixedColumn,
  fixedColumn,
  type ListColumn,
  listColumn,
  slotsPerRow,
  structColumn,
  type Values,
  viewAs,
  withValidity,
} from './column.js'
import { nullColumn } from './column-scalars.js'
import { checkOffset, copyRanges } from './copy-bytes.js'

/** The rows at `indices`, which may repeat. */
export function take(column: Column, indices: Int32Array, memory: Allocator = heap): Column {
  const { type } = column
  const validity = column.validity && takeBits(column.validity, indices, memory)
  switch (column.layout) {
    case 'fixed':
      return fixedColumn(type, takeValues(column, indices, memory), validity)
    case 'bits':
      return bitsColumn(type, indices.length, takeBits(column.bits, indices, memory), validity)
    case 'bytes':
      return takeBytes(column, indices, validity, memory)
    case 'dictionary':
      return dictionaryColumn(takeInt32(column.indices, indices, memory), column.dictionary, validity)
    case 'list':
      return takeLists(column, indices, validity, memory)
    case 'struct': {
      const children = column.children.map((child) => take(child, indices, memory))
      return structColumn(type, indices.length, children, validity)
    }
  }
}

export function takeBatch(batch: Batch, indices: Int32Array, memory: Allocator = heap): Batch {
  return { length: indices.length, columns: batch.columns.map((column) => take(column, indices, memory)) }
}

/** As {@link take}, where an index of -1 gives null. */
export function takeOrNull(column: Column, indices: Int32Array, memory: Allocator = heap): Column {
  return takeAllOrNull([column], indices, memory)[0]!
}

export function takeAllOrNull(columns: readonly Column[], indices: Int32Array, memory: Allocator = heap): Column[] {
  if (columns.length === 0 || !indices.includes(-1)) return columns.map((column) => take(column, indices, memory))
  if (columns[0]!.length === 0) return columns.map((column) => nullColumn(column.type, indices.length))

  const inRange = memory.allocate(Int32Array, indices.length)
  const present = memory.allocate(Uint8Array, bitmapBytes(indices.length))
  markPresent(indices, inRange, present)
  return columns.map((column) => {
    if (column.layout === 'bytes' || column.layout === 'list') {
      // Row 0 stands in for the missing rows, and may be long.
      const validity = bothValid(column.validity && takeBits(column.validity, inRange, memory), present, indices.length)
      return column.layout === 'bytes'
        ? takeBytes(column, inRange, validity, memory)
        : takeLists(column, inRange, validity, memory)
    }
    const taken = take(column, inRange, memory)
    return withValidity(taken, bothValid(taken.validity, present, indices.length, memory))
  })
}

function markPresent(indices: Int32Array, inRange: Int32Array, present: Uint8Array): void {
  let byte = 0
  for (let i = 0; i < indices.length; i++) {
    const found = ~(indices[i]! >> 31)
    inRange[i] = indices[i]! & found
    byte = (i & 7 ? byte : 0) | ((found & 1) << (i & 7))
    present[i >>> 3] = byte
  }
}

export function decodeDictionary(column: DictionaryColumn, memory: Allocator = heap): BytesColumn {
  return takeBytes(column.dictionary.entries, column.indices, column.validity, memory)
}

export function takeBits(bits: Uint8Array, indices: Int32Array, memory: Allocator = heap): Uint8Array {
  const taken = memory.allocate(Uint8Array, bitmapBytes(indices.length))
  const whole = indices.length >>> 3
  const bit = (at: number) => (bits[indices[at]! >>> 3]! >>> (indices[at]! & 7)) & 1
  for (let byte = 0, i = 0; byte < whole; byte++, i += 8) {
    const low = bit(i) | (bit(i + 1) << 1) | (bit(i + 2) << 2) | (bit(i + 3) << 3)
    taken[byte] = low | (bit(i + 4) << 4) | (bit(i + 5) << 5) | (bit(i + 6) << 6) | (bit(i + 7) << 7)
  }
  let rest = 0
  for (let i = whole * 8; i < indices.length; i++) rest |= bit(i) << (i & 7)
  if (whole < taken.length) taken[whole] = rest
  return taken
}

export function takeInt32(values: Int32Array, indices: Int32Array, memory: Allocator = heap): Int32Array {
  const taken = memory.allocate(Int32Array, indices.length)
  for (let i = 0; i < indices.length; i++) taken[i] = values[indices[i]!]!
  return taken
}

// One loop for each width, since V8 specialises a loop for one kind of array.
function take8(values: Uint8Array, indices: Int32Array, taken: Uint8Array): void {
  for (let i = 0; i < indices.length; i++) taken[i] = values[indices[i]!]!
}

function take16(values: Uint16Array, indices: Int32Array, taken: Uint16Array): void {
  for (let i = 0; i < indices.length; i++) taken[i] = values[indices[i]!]!
}

function take64(values: BigInt64Array, indices: Int32Array, taken: BigInt64Array): void {
  for (let i = 0; i < indices.length; i++) taken[i] = values[indices[i]!]!
}

function take128(values: BigInt64Array, indices: Int32Array, taken: BigInt64Array): void {
  for (let i = 0; i < indices.length; i++) {
    taken[2 * i] = values[2 * indices[i]!]!
    taken[2 * i + 1] = values[2 * indices[i]! + 1]!
  }
}

function takeValues({ type, values }: FixedColumn, indices: Int32Array, memory: Allocator): Values {
  const width = byteWidthOf(type)
  if (width === 4) return viewAs(arrayTypeOf(type), takeInt32(viewAs(Int32Array, values), indices, memory))
  const taken = memory.allocate(arrayTypeOf(type), indices.length * slotsPerRow(type))
  if (width === 1) take8(viewAs(Uint8Array, values), indices, viewAs(Uint8Array, taken))
  else if (width === 2) take16(viewAs(Uint16Array, values), indices, viewAs(Uint16Array, taken))
  else (width === 8 ? take64 : take128)(viewAs(BigInt64Array, values), indices, viewAs(BigInt64Array, taken))
  return taken
}

/** Lays the chosen ranges end to end, leaving nulls empty, and notes where each came from. */
function takeRanges(source: Int32Array, indices: Int32Array, validity: Uint8Array | undefined, memory: Allocator) {
  const offsets = memory.allocate(Int32Array, indices.length + 1)
  const starts = (memory.temporary ? memory : heap).allocate(Int32Array, indices.length)
  let total = 0
  for (let i = 0; i < indices.length; i++) {
    const start = source[indices[i]!]!
    starts[i] = start
    offsets[i] = total
    if (isValid(validity, i)) total += source[indices[i]! + 1]! - start
  }
  offsets[indices.length] = checkOffset(total)
  return { offsets, starts, total }
}

function takeBytes(
  column: BytesColumn,
  indices: Int32Array,
  validity: Uint8Array | undefined,
  memory: Allocator,
): BytesColumn {
  const { offsets, starts, total } = takeRanges(column.offsets, indices, validity, memory)
  const data = memory.allocate(Uint8Array, total)
  copyRanges(column.data, starts, data, offsets)
  return bytesColumn(column.type, offsets, data, validity)
}

function takeLists(
  column: ListColumn,
  indices: Int32Array,
  validity: Uint8Array | undefined,
  memory: Allocator,
): ListColumn {
  const { offsets, starts, total } = takeRanges(column.offsets, indices, validity, memory)
  const items = new Int32Array(total)
  for (let i = 0; i < starts.length; i++) {
    for (let to = offsets[i]!, from = starts[i]!; to < offsets[i + 1]!; to++) items[to] = from++
  }
  return listColumn(column.type, offsets, take(column.items, items, memory), validity)
}

/** 0, 1, 2, ... from `start`. */
export function rowNumbers(length: number, start = 0, memory: Allocator = heap): Int32Array {
  const rows = memory.allocate(Int32Array, length)
  for (let i = 0; i < length; i++) rows[i] = start + i
  return rows
}
