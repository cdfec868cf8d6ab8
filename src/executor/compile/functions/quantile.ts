import { getBit, newBitmap, setBit } from '../../../core/bitmap.js'
import { type FixedColumn, fixedColumn, type ListColumn } from '../../../core/column.js'
import type { Interpolation } from '../../../core/expr.js'
import { types } from '../../../core/types.js'
import type { Lowerings } from '../lowering.js'

/** Moves the values below the pivot to the front, without a branch, and gives where they end. */
function partitionBelow(values: Float64Array, from: number, to: number, pivot: number): number {
  let end = from
  for (let i = from; i < to; i++) {
    const value = values[i]!
    values[i] = values[end]!
    values[end] = value
    end += +(value < pivot)
  }
  return end
}

function partitionUpTo(values: Float64Array, from: number, to: number, pivot: number): number {
  let end = from
  for (let i = from; i < to; i++) {
    const value = values[i]!
    values[i] = values[end]!
    values[end] = value
    end += +(value <= pivot)
  }
  return end
}

/** Puts the value of this rank in its place, with none less after it. Random pivots keep any input linear. */
function select(values: Float64Array, count: number, rank: number): number {
  let from = 0
  let to = count
  while (to - from > 1) {
    const a = values[from + ((Math.random() * (to - from)) | 0)]!
    const b = values[from + ((Math.random() * (to - from)) | 0)]!
    const c = values[(from + to) >>> 1]!
    const pivot = Math.max(Math.min(a, b), Math.min(Math.max(a, b), c))
    const below = partitionBelow(values, from, to, pivot)
    if (rank < below) to = below
    else if (below > from) from = below
    else {
      from = partitionUpTo(values, from, to, pivot)
      if (rank < from) break
    }
  }
  return values[rank]!
}

function least(values: Float64Array, from: number, to: number): number {
  let found = Infinity
  for (let i = from; i < to; i++) if (values[i]! < found) found = values[i]!
  return found
}

/** Copies what is neither null nor NaN, and gives how many that is. */
function copyNumbers(items: FixedColumn, from: number, to: number, target: Float64Array): number {
  const values = items.values as Float64Array
  const { validity } = items
  let count = 0
  for (let i = from; i < to; i++) {
    const value = values[i]!
    target[count] = value
    count += +!Number.isNaN(value) & (validity === undefined ? 1 : getBit(validity, i))
  }
  return count
}

function countValid(validity: Uint8Array | undefined, from: number, to: number): number {
  if (validity === undefined) return to - from
  let count = 0
  for (let i = from; i < to; i++) count += getBit(validity, i)
  return count
}

/** Where among `count` sorted values a quantile lies. */
const POSITIONS: Record<Interpolation, (share: number, count: number) => number> = {
  nearest: (share, count) => Math.round(share * (count - 1)),
  lower: (share, count) => Math.floor(share * (count - 1)),
  higher: (share, count) => Math.ceil(share * (count - 1)),
  midpoint: (share, count) => (Math.floor(share * (count - 1)) + Math.ceil(share * (count - 1))) / 2,
  linear: (share, count) => share * (count - 1),
  equiprobable: (share, count) => Math.max(Math.ceil(share * count) - 1, 0),
}

/** Positions past the numbers are those of NaN. */
function valueAt(numbers: Float64Array, count: number, position: number): number {
  if (position > count - 1) return Number.NaN
  const rank = Math.floor(position)
  const low = select(numbers, count, rank)
  if (rank === position) return low
  const [high, share] = [least(numbers, rank + 1, count), position - rank]
  return Number.isFinite(high - low) ? low + (high - low) * share : low * (1 - share) + high * share
}

export const quantiles: Lowerings<'listQuantile'> = {
  listQuantile: ({ options: { quantile, interpolation } }) => ({
    columns([column], { length, arena }) {
      const { offsets, items } = column as ListColumn
      const [results, validity] = [arena.allocate(Float64Array, length), newBitmap(length, false, arena)]
      let numbers = new Float64Array(0)
      for (let row = 0; row < length; row++) {
        const [from, to] = [offsets[row]!, offsets[row + 1]!]
        const valid = countValid(items.validity, from, to)
        if (valid === 0) continue
        if (numbers.length < to - from) numbers = new Float64Array(Math.max(to - from, numbers.length * 2))
        const count = copyNumbers(items as FixedColumn, from, to, numbers)
        results[row] = valueAt(numbers, count, POSITIONS[interpolation](quantile, valid))
        setBit(validity, row)
      }
      return fixedColumn(types.float64, results, validity)
    },
  }),
}
