import { sliceBits } from './bitmap.js'
import {
  type ArrayType,
  type Batch,
  bitsColumn,
  bytesColumn,
  type Column,
  dictionaryColumn,
  fixedColumn,
  listColumn,
  slotsPerRow,
  structColumn,
  type Values,
} from './column.js'

/** Rows `start` up to `end`, as views. Only bitmaps that do not start on a byte are copied. */
export function sliceColumn<Kind extends Column>(column: Kind, start: number, end: number): Kind
export function sliceColumn(column: Column, start: number, end: number): Column {
  const length = end - start
  if (length === column.length) return column
  const { type } = column
  const validity = column.validity && sliceBits(column.validity, start, length)
  switch (column.layout) {
    case 'fixed':
      return fixedColumn(type, column.values.subarray(start * slotsPerRow(type), end * slotsPerRow(type)), validity)
    case 'bits':
      return bitsColumn(type, length, sliceBits(column.bits, start, length), validity)
    case 'bytes':
      return bytesColumn(type, column.offsets.subarray(start, end + 1), column.data, validity)
    case 'dictionary':
      return dictionaryColumn(column.indices.subarray(start, end), column.dictionary, validity)
    case 'list':
      return listColumn(type, column.offsets.subarray(start, end + 1), column.items, validity)
    case 'struct': {
      const children = column.children.map((child) => sliceColumn(child, start, end))
      return structColumn(type, length, children, validity)
    }
  }
}

export function sliceBatch(batch: Batch, start: number, end: number): Batch {
  if (end - start === batch.length) return batch
  return { length: end - start, columns: batch.columns.map((column) => sliceColumn(column, start, end)) }
}

export function* splitBatch(batch: Batch, rows: number): Generator<Batch> {
  for (let start = 0; start < batch.length; start += rows) {
    yield sliceBatch(batch, start, Math.min(start + rows, batch.length))
  }
}

/** One view over arrays that follow each other in memory, each but the last without its final `overlap` items. */
function spanOf<Array extends Values>(arrays: readonly (Array | undefined)[], overlap = 0): Array | undefined {
  const [first] = arrays
  if (first === undefined) return undefined
  let length = 0
  for (const array of arrays) {
    if (array?.buffer !== first.buffer) return undefined
    if (array.byteOffset !== first.byteOffset + length * first.BYTES_PER_ELEMENT) return undefined
    length += array.length - overlap
  }
  return new (first.constructor as ArrayType<Array>)(first.buffer, first.byteOffset, length + overlap)
}

function rejoined(parts: readonly Column[]): Column | undefined {
  const first = parts[0]!
  const whole = (part: Column, i: number) => i === parts.length - 1 || part.validity?.length === part.length / 8
  const hasNulls = parts.some((part) => part.validity !== undefined)
  const validity = hasNulls && parts.every(whole) ? spanOf(parts.map((part) => part.validity)) : undefined
  if (hasNulls && validity === undefined) return undefined
  const length = parts.reduce((total, part) => total + part.length, 0)
  switch (first.layout) {
    case 'fixed': {
      const values = spanOf(parts.map((part) => (part as typeof first).values))
      return values && fixedColumn(first.type, values, validity)
    }
    case 'dictionary': {
      const same = (part: Column) => part.layout === 'dictionary' && part.dictionary.id === first.dictionary.id
      const indices = spanOf(parts.map((part) => (same(part) ? (part as typeof first).indices : undefined)))
      return indices && dictionaryColumn(indices, first.dictionary, validity)
    }
    case 'bytes': {
      const same = (part: Column) => part.layout === 'bytes' && part.data === first.data
      const offsets = spanOf(
        parts.map((part) => (same(part) ? (part as typeof first).offsets : undefined)),
        1,
      )
      return offsets && bytesColumn(first.type, offsets, first.data, validity)
    }
    case 'bits': {
      const whole = parts.slice(0, -1).every((part) => (part as typeof first).bits.length === part.length / 8)
      const bits = whole ? spanOf(parts.map((part) => (part as typeof first).bits)) : undefined
      return bits && bitsColumn(first.type, length, bits, validity)
    }
    case 'list': {
      const lists = parts as readonly (typeof first)[]
      const offsets = spanOf(
        lists.map((part) => (part.items === first.items ? part.offsets : undefined)),
        1,
      )
      return offsets && listColumn(first.type, offsets, first.items, validity)
    }
    case 'struct': {
      const children = first.children.map((_, i) => rejoined(parts.map((part) => (part as typeof first).children[i]!)))
      return children.every((child) => child !== undefined)
        ? structColumn(first.type, length, children, validity)
        : undefined
    }
  }
}

/** Consecutive slices of a column as one view. Any other parts are given back. */
export function rejoinSlices(parts: readonly Column[]): readonly Column[] {
  const whole = parts.length > 1 ? rejoined(parts) : undefined
  return whole === undefined ? parts : [whole]
}
