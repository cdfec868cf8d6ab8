import { sliceBits } from './bitmap.js'
import {
  type Batch,
  bitsColumn,
  bytesColumn,
  type Column,
  dictionaryColumn,
  fixedColumn,
  listColumn,
  slotsPerRow,
  structColumn,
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
