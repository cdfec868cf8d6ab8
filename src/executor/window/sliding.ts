import type { Allocator } from '../../core/allocator.js'
import { clearBit, getBit, newBitmap } from '../../core/bitmap.js'
import { type Column, type FixedColumn, fixedColumn } from '../../core/column.js'
import { types } from '../../core/types.js'

/** Row `i` sees rows `starts[i]` up to `ends[i]`. Among frames that are not empty, no end is before an earlier one. */
export interface Frames {
  readonly starts: Int32Array
  readonly ends: Int32Array
}

/**
 * The sum of each frame, in linear time. Nothing is ever subtracted, so a NaN, an infinity or a huge value leaves no
 * trace once it is out of the frame: each sum is a stored sum up to a pivot, plus a running sum from the pivot on.
 */
function frameSums(values: Float64Array, { starts, ends }: Frames, memory: Allocator): Float64Array {
  const sums = memory.allocate(Float64Array, values.length)
  const toPivot = memory.allocate(Float64Array, values.length + 1)
  let stored = 0
  let pivot = -1
  let reached = 0
  let fromPivot = 0
  for (let row = 0; row < sums.length; row++) {
    const start = starts[row]!
    const end = ends[row]!
    if (start === end) continue
    if (start > pivot) {
      stored = pivot = reached = end
      fromPivot = 0
      toPivot[pivot] = 0
    }
    for (; stored > start; stored--) toPivot[stored - 1] = values[stored - 1]! + toPivot[stored]!
    for (; reached < end; reached++) fromPivot += values[reached]!
    sums[row] = toPivot[start]! + fromPivot
  }
  return sums
}

/** The values with zeros for nulls, and how many values come before each row. */
function skipNulls(
  values: Float64Array,
  validity: Uint8Array,
  memory: Allocator,
): [zeroed: Float64Array, before: Int32Array] {
  const zeroed = memory.allocate(Float64Array, values.length)
  const before = memory.allocate(Int32Array, values.length + 1)
  before[0] = 0
  for (let row = 0; row < values.length; row++) {
    const valid = getBit(validity, row)
    zeroed[row] = valid ? values[row]! : 0
    before[row + 1] = before[row]! + valid
  }
  return [zeroed, before]
}

/** The mean of each frame of a float64 column, or null where it has fewer than `minSamples` values. */
export function frameMeans(column: FixedColumn, frames: Frames, minSamples: number, memory: Allocator): Column {
  const floats = column.values as Float64Array
  const [values, before] = column.validity === undefined ? [floats] : skipNulls(floats, column.validity, memory)
  const means = frameSums(values, frames, memory)
  const { starts, ends } = frames
  const needed = Math.max(1, minSamples)
  let validity: Uint8Array | undefined
  for (let row = 0; row < means.length; row++) {
    const count = before === undefined ? ends[row]! - starts[row]! : before[ends[row]!]! - before[starts[row]!]!
    if (count >= needed) means[row]! /= count
    else {
      validity ??= newBitmap(means.length, true)
      clearBit(validity, row)
    }
  }
  return fixedColumn(types.float64, means, validity)
}
