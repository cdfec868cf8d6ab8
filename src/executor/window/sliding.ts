import type { Allocator } from '../../core/allocator.js'
import { getBit, isValid } from '../../core/bitmap.js'
import { arrayTypeOf, byteWidthOf, type FixedColumn, fixedColumn, type Values, viewAs } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { integerRange, isWideDecimal } from '../../core/types.js'
import type { Frames } from './frames.js'

function zeroNulls(values: Float64Array, validity: Uint8Array, memory: Allocator): Float64Array {
  const zeroed = memory.allocate(Float64Array, values.length)
  for (let row = 0; row < values.length; row++) zeroed[row] = getBit(validity, row) ? values[row]! : 0
  return zeroed
}

/**
 * The sum of each frame of a float64 column, in linear time. Nothing is ever subtracted, so a NaN, an infinity or a
 * huge value leaves no trace: a frame is a stored sum up to a pivot, plus a running sum from the pivot on.
 */
export function frameSums(column: FixedColumn, { starts, ends }: Frames, memory: Allocator): Float64Array {
  const floats = column.values as Float64Array
  const values = column.validity === undefined ? floats : zeroNulls(floats, column.validity, memory)
  const sums = memory.allocate(Float64Array, values.length)
  const toPivot = memory.allocate(Float64Array, values.length + 1)
  let stored = 0
  let pivot = -1
  let reached = 0
  let fromPivot = 0
  for (let row = 0; row < sums.length; row++) {
    const start = starts[row]!
    const end = ends[row]!
    if (start === end) {
      sums[row] = 0
      continue
    }
    if (start > pivot) {
      stored = pivot = reached = end
      fromPivot = 0
      toPivot[pivot] = 0
    }
    for (let sum = toPivot[stored]!; stored > start; stored--) toPivot[stored - 1] = sum += values[stored - 1]!
    for (; reached < end; reached++) fromPivot += values[reached]!
    sums[row] = toPivot[start]! + fromPivot
  }
  return sums
}

/**
 * Each frame's sum of squared distances from its mean, split at a pivot as in `frameSums`. Both parts measure from one
 * of their own values, so a large common offset costs no digits.
 */
export function frameSquares(column: FixedColumn, { starts, ends }: Frames, memory: Allocator): Float64Array {
  const { validity, length } = column
  const values = column.values as Float64Array
  const results = memory.allocate(Float64Array, length)
  const toPivot = memory.allocate(Float64Array, (length + 1) * 3)
  let [stored, pivot, reached, storedOrigin] = [0, -1, 0, 0]
  let [count, mean, squares, origin] = [0, 0, 0, 0]
  for (let row = 0; row < length; row++) {
    const start = starts[row]!
    const end = ends[row]!
    if (start === end) continue
    if (start > pivot) {
      stored = pivot = reached = end
      count = mean = squares = toPivot[pivot * 3] = toPivot[pivot * 3 + 1] = toPivot[pivot * 3 + 2] = 0
    }
    for (; stored > start; stored--) {
      const at = stored * 3
      const valid = isValid(validity, stored - 1)
      if (valid && toPivot[at] === 0) storedOrigin = values[stored - 1]!
      const distance = valid ? values[stored - 1]! - storedOrigin - toPivot[at + 1]! : 0
      const move = distance / (toPivot[at]! + 1)
      toPivot[at - 3] = toPivot[at]! + Number(valid)
      toPivot[at - 2] = toPivot[at + 1]! + move
      toPivot[at - 1] = toPivot[at + 2]! + distance * (distance - move)
    }
    for (; reached < end; reached++) {
      if (!isValid(validity, reached)) continue
      if (count === 0) origin = values[reached]!
      const distance = values[reached]! - origin - mean
      const move = distance / ++count
      mean += move
      squares += distance * (distance - move)
    }
    const others = toPivot[start * 3]!
    const gap = others === 0 || count === 0 ? 0 : origin - storedOrigin + (mean - toPivot[start * 3 + 1]!)
    results[row] = toPivot[start * 3 + 2]! + squares + (gap === 0 ? 0 : (gap * gap * count * others) / (count + others))
  }
  return results
}

/** The exact sum of each frame of 64-bit or 128-bit integers, unless one of the `wanted` rows overflows. */
export function frameIntegerSums(
  column: FixedColumn,
  { starts, ends }: Frames,
  wanted: Uint8Array | undefined,
  memory: Allocator,
): Values | undefined {
  const { type, validity, length } = column
  const width = byteWidthOf(type) / 4
  const signs = type.kind === 'uint64' ? 0 : -1
  const words = viewAs(Int32Array, column.values)
  const values = memory.allocate(arrayTypeOf(type), column.values.length)
  const sums = viewAs(Int32Array, values)
  // One word more than a value, so that the sum is exact on the way.
  const total = new Int32Array(width + 1)
  /** Subtracts where `flip` is -1. */
  function add(row: number, flip: number): void {
    if (!isValid(validity, row)) return
    for (let i = 0, carry = flip & 1; i <= width; i++) {
      const a = total[i]!
      const b = (i < width ? words[row * width + i]! : (words[row * width + i - 1]! >> 31) & signs) ^ flip
      const sum = (a + b + carry) | 0
      carry = ((a & b) | ((a | b) & ~sum)) >>> 31
      total[i] = sum
    }
  }
  const [least, greatest] = isWideDecimal(type) ? integerRange(type)! : []
  const safeTop = greatest === undefined ? Infinity : Number(greatest >> 96n)
  for (let row = 0, from = 0, to = 0; row < length; row++) {
    if (!isValid(wanted, row)) continue
    for (; to < ends[row]!; to++) add(to, 0)
    for (; to > ends[row]!; to--) add(to - 1, -1)
    for (; from < starts[row]!; from++) add(from, -1)
    for (; from > starts[row]!; from--) add(from - 1, 0)
    for (let i = 0; i < width; i++) sums[row * width + i] = total[i]!
    if (total[width] !== ((total[width - 1]! >> 31) & signs)) return undefined
    if (Math.abs(total[width - 1]!) < safeTop) continue
    const sum = scalarAt(fixedColumn(type, values), row) as bigint
    if (sum < least! || sum > greatest!) return undefined
  }
  return values
}
