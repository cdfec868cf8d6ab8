import { type Column, viewAs } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { compareScalars } from '../../core/scalar.js'
import { isBytes, isWideDecimal } from '../../core/types.js'
import { entriesOf } from './functions/rows.js'

/** Negative, zero or positive as row `i` of one column is below, equal to or above row `j` of another. */
export type RowOrder = (i: number, j: number) => number

function bytesOrder(a: Column, b: Column): RowOrder {
  const [left, right] = [entriesOf(a), entriesOf(b)]
  const [{ indices: aIndices }, { offsets: aOffsets, data: aData }] = [left, left.entries]
  const [{ indices: bIndices }, { offsets: bOffsets, data: bData }] = [right, right.entries]
  return (i, j) => {
    const x = aIndices === undefined ? i : aIndices[i]!
    const y = bIndices === undefined ? j : bIndices[j]!
    const aStart = aOffsets[x]!
    const bStart = bOffsets[y]!
    const aLength = aOffsets[x + 1]! - aStart
    const bLength = bOffsets[y + 1]! - bStart
    const shared = Math.min(aLength, bLength)
    for (let k = 0; k < shared; k++) {
      const order = aData[aStart + k]! - bData[bStart + k]!
      if (order !== 0) return order
    }
    return aLength - bLength
  }
}

function wideOrder(a: Uint32Array, b: Uint32Array): RowOrder {
  return (i, j) =>
    (a[i * 4 + 3]! | 0) - (b[j * 4 + 3]! | 0) ||
    a[i * 4 + 2]! - b[j * 4 + 2]! ||
    a[i * 4 + 1]! - b[j * 4 + 1]! ||
    a[i * 4]! - b[j * 4]!
}

function unsignedOrder(a: Uint32Array, b: Uint32Array): RowOrder {
  return (i, j) => a[i * 2 + 1]! - b[j * 2 + 1]! || a[i * 2]! - b[j * 2]!
}

/** Compares rows of two columns of one type. The answer for a null row means nothing. */
export function rowOrder(a: Column, b: Column): RowOrder {
  if (isBytes(a.type)) return bytesOrder(a, b)
  if (a.layout === 'fixed' && b.layout === 'fixed' && (isWideDecimal(a.type) || a.type.kind === 'uint64')) {
    const order = isWideDecimal(a.type) ? wideOrder : unsignedOrder
    return order(viewAs(Uint32Array, a.values), viewAs(Uint32Array, b.values))
  }
  return (i, j) => compareScalars(scalarAt(a, i), scalarAt(b, j))
}
