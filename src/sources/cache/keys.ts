import { createHash } from 'node:crypto'
import { countBits, isValid } from '../../core/bitmap.js'
import { type Column, slotsPerRow, viewAs } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { valueKey } from '../../core/expr-key.js'
import { compareScalars } from '../../core/scalar.js'
import { decodeDictionary } from '../../core/take.js'
import { isFloat } from '../../core/types.js'

type RowsMatch = (left: number, right: number) => boolean

function valuesMatch(column: Column): RowsMatch {
  if (column.layout === 'fixed') {
    const { values, type } = column
    if (isFloat(type) || values.BYTES_PER_ELEMENT < 8) {
      return (i, j) => values[i] === values[j] || Object.is(values[i], values[j])
    }
    const words = viewAs(Int32Array, values)
    const width = slotsPerRow(type) * 2
    return (i, j) => {
      for (let k = 0; k < width; k++) if (words[i * width + k] !== words[j * width + k]) return false
      return true
    }
  }
  if (column.layout === 'dictionary') {
    const { indices, dictionary } = column
    return dictionary.distinct ? (i, j) => indices[i] === indices[j] : valuesMatch(decodeDictionary(column))
  }
  if (column.layout === 'bytes') {
    const { offsets, data } = column
    return (i, j) => {
      const size = offsets[i + 1]! - offsets[i]!
      if (size !== offsets[j + 1]! - offsets[j]!) return false
      // Neighbours in sorted order differ last.
      for (let k = size - 1; k >= 0; k--) if (data[offsets[i]! + k] !== data[offsets[j]! + k]) return false
      return true
    }
  }
  return (i, j) => compareScalars(scalarAt(column, i), scalarAt(column, j)) === 0
}

/** Compares keys as a sort does: null equals null, and NaN equals NaN. */
function keysMatch(keys: readonly Column[]): RowsMatch {
  return keys
    .map((column): RowsMatch => {
      const [match, { validity }] = [valuesMatch(column), column]
      if (!validity) return match
      return (i, j) => (isValid(validity, i) ? isValid(validity, j) && match(i, j) : !isValid(validity, j))
    })
    .reduce((earlier, later) => (i, j) => later(i, j) && earlier(i, j))
}

/** The first row of sorted keys that repeats the one before it. */
export function findRepeat(keys: readonly Column[]): number | undefined {
  const match = keysMatch(keys)
  for (let row = 1; row < keys[0]!.length; row++) if (match(row - 1, row)) return row
  return undefined
}

/** The rows at which sorted columns take other values, from row 0. */
export function runStarts(columns: readonly Column[], rows: number): number[] {
  const starts = rows > 0 ? [0] : []
  if (columns.length === 0) return starts
  const match = keysMatch(columns)
  for (let row = 1; row < rows; row++) if (!match(row - 1, row)) starts.push(row)
  return starts
}

/** The same only for the same keys in the same order, whichever way their strings are stored. */
export function digestOf(keys: readonly Column[]): string {
  const hash = createHash('sha256')
  for (const key of keys) {
    const column = key.layout === 'dictionary' ? decodeDictionary(key) : key
    const { length, validity } = column
    const isFull = !validity || countBits(validity, length) === length
    hash.update(`${length},${isFull};`)
    if (isFull && column.layout === 'fixed') hash.update(column.values)
    else if (isFull && column.layout === 'bytes') {
      const { offsets, data } = column
      hash.update(offsets.map((offset) => offset - offsets[0]!)).update(data.subarray(offsets[0], offsets[length]))
    } else for (let row = 0; row < length; row++) hash.update(`${valueKey(scalarAt(column, row))},`)
  }
  return hash.digest('base64')
}
