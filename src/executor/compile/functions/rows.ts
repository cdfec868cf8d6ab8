import { bitmapBytes, isValid } from '../../../core/bitmap.js'
import { type BytesColumn, bitsColumn, type Column, type DictionaryColumn } from '../../../core/column.js'
import { columnFromScalars, scalarAt } from '../../../core/column-scalars.js'
import type { Scalar } from '../../../core/scalar.js'
import { type DataType, types } from '../../../core/types.js'
import type { ColumnContext, ColumnLowering } from '../lowering.js'

/** The boolean column of a test. The test also sees null rows. */
export function testRows({ length, arena }: ColumnContext, test: (row: number) => boolean): Column {
  const bits = arena.allocate(Uint8Array, bitmapBytes(length))
  for (let start = 0; start < length; start += 8) {
    const count = Math.min(8, length - start)
    let byte = 0
    for (let i = 0; i < count; i++) byte |= Number(test(start + i)) << i
    bits[start >>> 3] = byte
  }
  return bitsColumn(types.boolean, length, bits)
}

/** The easiest and slowest way to write a function: one value at a time, with `undefined` for a failure. */
export function mapScalars(
  type: DataType,
  map: (...values: Scalar[]) => Scalar | undefined,
): ColumnLowering['columns'] {
  return (args, { length, validity, reject }) => {
    const results = Array<Scalar>(length).fill(null)
    for (let row = 0; row < length; row++) {
      if (!isValid(validity, row)) continue
      const result = map(...args.map((arg) => scalarAt(arg, row)))
      if (result === undefined) reject(row)
      else results[row] = result
    }
    return columnFromScalars(results, type)
  }
}

/** Where the bytes of a string column are. Row `i` is entry `indices[i]`, or entry `i` without them. */
export function entriesOf(column: Column): { entries: BytesColumn; indices: Int32Array | undefined } {
  const bytes = column as BytesColumn | DictionaryColumn
  return bytes.layout === 'bytes'
    ? { entries: bytes, indices: undefined }
    : { entries: bytes.dictionary.entries, indices: bytes.indices }
}
