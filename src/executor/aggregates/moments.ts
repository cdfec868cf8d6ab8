import { type Column, fixedColumn, floatsOf, type StructColumn, structColumn } from '../../core/column.js'
import { type StructType, types } from '../../core/types.js'
import { atLeast, type Keeper } from './keeper.js'

// Welford's updates, which never subtract two large sums. A state has the fields of `momentsType`, in order.
function addValues(states: Float64Array, groups: Int32Array, xs: Float64Array): void {
  for (let row = 0; row < groups.length; row++) {
    const at = groups[row]! * 3
    const n = states[at]! + 1
    const x = xs[row]!
    const dx = x - states[at + 1]!
    const mean = states[at + 1]! + dx * (1 / n)
    states[at] = n
    states[at + 1] = mean
    states[at + 2]! += dx * (x - mean)
  }
}

function addPairs(states: Float64Array, groups: Int32Array, xs: Float64Array, ys: Float64Array): void {
  for (let row = 0; row < groups.length; row++) {
    const at = groups[row]! * 6
    const n = states[at]! + 1
    const share = 1 / n
    const dx = xs[row]! - states[at + 1]!
    const dy = ys[row]! - states[at + 3]!
    const rest = 1 - share
    states[at] = n
    states[at + 1]! += dx * share
    states[at + 2]! += dx * rest * dx
    states[at + 3]! += dy * share
    states[at + 4]! += dy * rest * dy
    states[at + 5]! += dx * rest * dy
  }
}

function addStates(states: Float64Array, groups: Int32Array, parts: readonly Float64Array[]): void {
  const width = parts.length
  for (let row = 0; row < groups.length; row++) {
    const at = groups[row]! * width
    const added = parts[0]![row]!
    if (added === 0) continue
    const share = added / (states[at]! + added)
    const weight = states[at]! * share
    const dx = parts[1]![row]! - states[at + 1]!
    states[at]! += added
    states[at + 1]! += dx * share
    states[at + 2]! += parts[2]![row]! + dx * weight * dx
    if (width === 3) continue
    const dy = parts[3]![row]! - states[at + 3]!
    states[at + 3]! += dy * share
    states[at + 4]! += parts[4]![row]! + dy * weight * dy
    states[at + 5]! += parts[5]![row]! + dx * weight * dy
  }
}

/** Summed as distances from the first value, so that the mean of equal values is exact. */
function meanOf(xs: Float64Array): number {
  const first = xs[0]!
  let [even, odd] = [0, 0]
  let row = xs.length & 1
  for (; row < xs.length; row += 2) {
    even += xs[row]! - first
    odd += xs[row + 1]! - first
  }
  return first + (even + odd) / xs.length
}

function sumOfProducts(xs: Float64Array, x: number, ys: Float64Array, y: number): number {
  let even = xs.length & 1 ? (xs[0]! - x) * (ys[0]! - y) : 0
  let odd = 0
  for (let row = xs.length & 1; row < xs.length; row += 2) {
    even += (xs[row]! - x) * (ys[row]! - y)
    odd += (xs[row + 1]! - x) * (ys[row + 1]! - y)
  }
  return even + odd
}

/** The state of one group's rows, in passes that have no division for each row. */
function stateOf(xs: Float64Array, ys: Float64Array | undefined): number[] {
  const x = meanOf(xs)
  const state = [xs.length, x, sumOfProducts(xs, x, xs, x)]
  if (ys === undefined) return state
  const y = meanOf(ys)
  return [...state, y, sumOfProducts(ys, y, ys, y), sumOfProducts(xs, x, ys, y)]
}

function everyNth(states: Float64Array, first: number, width: number, count: number): Float64Array {
  const values = new Float64Array(count)
  for (let group = 0; group < count; group++) values[group] = states[group * width + first]!
  return values
}

/** Counts, means and sums of squared deviations, of one or two float64 columns or of earlier results. Every row counts. */
export class Moments implements Keeper {
  readonly #type: StructType
  #states = new Float64Array(0)

  constructor(type: StructType) {
    this.#type = type
  }

  get bytes(): number {
    return this.#states.byteLength
  }

  #reserve(groupCount: number): Float64Array {
    this.#states = atLeast(Float64Array, this.#states, groupCount * this.#type.fields.length)
    return this.#states
  }

  update([x, y]: readonly Column[], groups: Int32Array, groupCount: number): void {
    const states = this.#reserve(groupCount)
    if (x!.layout === 'struct') {
      addStates(states, groups, (x as StructColumn).children.map(floatsOf))
      return
    }
    const whole = groupCount === 1 && groups.length > 0 ? stateOf(floatsOf(x), y && floatsOf(y)) : undefined
    // Sums overflow sooner than updates do.
    if (whole?.every(Number.isFinite))
      addStates(
        states,
        groups.subarray(0, 1),
        whole.map((part) => Float64Array.of(part)),
      )
    else if (y === undefined) addValues(states, groups, floatsOf(x!))
    else addPairs(states, groups, floatsOf(x!), floatsOf(y))
  }

  finish(groupCount: number): Column {
    const [states, { fields }] = [this.#reserve(groupCount), this.#type]
    const children = fields.map((_, i) => fixedColumn(types.float64, everyNth(states, i, fields.length, groupCount)))
    return structColumn(this.#type, groupCount, children)
  }
}
