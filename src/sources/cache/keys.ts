import { isValid } from '../../core/bitmap.js'
import { type Column, slotsPerRow, viewAs } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { compareScalars } from '../../core/scalar.js'
import { decodeDictionary } from '../../core/take.js'
import { isFloat } from '../../core/types.js'

type RowsMatch = (left: number, right: number) => boolean

function valuesMatch(a: Column, b: Column): RowsMatch {
  if (a.layout === 'fixed' && b.layout === 'fixed') {
    const [x, y] = [a.values, b.values]
    if (isFloat(a.type) || x.BYTES_PER_ELEMENT < 8) return (i, j) => x[i] === y[j] || Object.is(x[i], y[j])
    const [p, q] = [viewAs(Int32Array, x), viewAs(Int32Array, y)]
    const width = slotsPerRow(a.type) * 2
    return (i, j) => {
      for (let k = 0; k < width; k++) if (p[i * width + k] !== q[j * width + k]) return false
      return true
    }
  }
  if (a.layout === 'dictionary') {
    if (a === b && a.dictionary.distinct) return (i, j) => a.indices[i] === a.indices[j]
    return valuesMatch(decodeDictionary(a), b)
  }
  if (b.layout === 'dictionary') return valuesMatch(a, decodeDictionary(b))
  if (a.layout === 'bytes' && b.layout === 'bytes') {
    return (i, j) => {
      const size = a.offsets[i + 1]! - a.offsets[i]!
      if (size !== b.offsets[j + 1]! - b.offsets[j]!) return false
      // Neighbours in sorted order differ last.
      for (let k = size - 1; k >= 0; k--) if (a.data[a.offsets[i]! + k] !== b.data[b.offsets[j]! + k]) return false
      return true
    }
  }
  return (i, j) => compareScalars(scalarAt(a, i), scalarAt(b, j)) === 0
}

/** Compares keys as a sort does: null equals null, and NaN equals NaN. */
function keysMatch(left: readonly Column[], right: readonly Column[]): RowsMatch {
  return left
    .map((a, position): RowsMatch => {
      const b = right[position]!
      const match = valuesMatch(a, b)
      if (!a.validity && !b.validity) return match
      return (i, j) => (isValid(a.validity, i) ? isValid(b.validity, j) && match(i, j) : !isValid(b.validity, j))
    })
    .reduce((earlier, later) => (i, j) => later(i, j) && earlier(i, j))
}

/** The first row of sorted keys that repeats the one before it. */
export function findRepeat(keys: readonly Column[]): number | undefined {
  const match = keysMatch(keys, keys)
  for (let row = 1; row < keys[0]!.length; row++) if (match(row - 1, row)) return row
  return undefined
}

export function sameKeys(left: readonly Column[], right: readonly Column[]): boolean {
  if (left[0]!.length !== right[0]!.length) return false
  const match = keysMatch(left, right)
  for (let row = 0; row < left[0]!.length; row++) if (!match(row, row)) return false
  return true
}
