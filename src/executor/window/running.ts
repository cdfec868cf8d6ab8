import { clearBit, getBit, isValid, newBitmap } from '../../core/bitmap.js'
import { arrayTypeOf, type FixedColumn, fixedColumn, viewAs } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Field } from '../../core/expr.js'
import { formatType, isFloat, types } from '../../core/types.js'
import type { Decay } from '../../core/window-functions.js'
import { growingStates, type Runner } from './state.js'

/** Writes a whole number that is not negative as a 64-bit integer. */
function writeCount(words: Int32Array, row: number, count: number): void {
  words[row * 2] = count
  words[row * 2 + 1] = count / 2 ** 32
}

/** Counts within one partition, where the count can stay in a register. Gives how many rows it counted. */
function countOn(from: number, validity: Uint8Array | undefined, words: Int32Array): number {
  const [low, high] = [from | 0, Math.floor(from / 2 ** 32) | 0]
  let count = 0
  for (let at = 0; at < words.length; at += 2) {
    count += validity === undefined ? 1 : getBit(validity, at >> 1)
    const sum = (low + count) | 0
    words[at] = sum
    words[at + 1] = (high + ((low & ~sum) >>> 31)) | 0
  }
  return count
}

/** Counts on from `first`: the values that are not null or, without an input, the rows. */
export function runningCount(first: number): Runner {
  const states = growingStates(2)
  return ([column], { groups, count }, memory) => {
    const counts = viewAs(Float64Array, states(count))
    const validity = column?.validity
    const words = memory.allocate(Int32Array, groups.length * 2)
    if (count === 1) counts[0]! += countOn(first - 1 + counts[0]!, validity, words)
    else {
      for (let row = 0; row < groups.length; row++) {
        if (isValid(validity, row)) counts[groups[row]!]!++
        writeCount(words, row, first - 1 + counts[groups[row]!]!)
      }
    }
    return fixedColumn(types.int64, viewAs(BigInt64Array, words))
  }
}

/** Takes a column of the field's type: float64 or a 64-bit integer. */
export function runningProduct({ name, type }: Field): Runner {
  const states = growingStates(2)
  const started = growingStates(1)
  return (inputs, { groups, count }, memory) => {
    const { values, validity, length } = inputs[0] as FixedColumn
    // The same loop multiplies floats and big integers.
    const factors = values as Float64Array
    const totals = viewAs(arrayTypeOf(type), states(count)) as Float64Array
    const products = memory.allocate(arrayTypeOf(type), length) as Float64Array
    const seen = started(count)
    const exact = !isFloat(type)
    for (let row = 0; row < length; row++) {
      if (!isValid(validity, row)) continue
      const group = groups[row]!
      const product = seen[group] ? totals[group]! * factors[row]! : factors[row]!
      seen[group] = 1
      totals[group] = products[row] = product
      if (exact && products[row] !== product) {
        fail(
          'OVERFLOW',
          `The running product "${name}" overflows ${formatType(type)}. Cast its values to float64 first.`,
        )
      }
    }
    return fixedColumn(type, products, validity)
  }
}

const [MEAN, WEIGHT, SEEN, DECAY_SLOTS] = [0, 1, 2, 3]

/** The exponentially weighted mean of a float64 column. */
export function runningWeightedMean({ alpha, adjust, ignoreNulls, minSamples }: Decay): Runner {
  const states = growingStates(DECAY_SLOTS * 2)
  const fresh = adjust ? 1 : alpha
  return (inputs, { groups, count }, memory) => {
    const { values, validity, length } = inputs[0] as FixedColumn
    const state = viewAs(Float64Array, states(count))
    const means = memory.allocate(Float64Array, length)
    const known = validity !== undefined || minSamples > 1 ? newBitmap(length, true, memory) : undefined
    for (let row = 0; row < length; row++) {
      const at = groups[row]! * DECAY_SLOTS
      const old = state[at + WEIGHT]! * (1 - alpha)
      if (!isValid(validity, row)) {
        if (!ignoreNulls) state[at + WEIGHT] = old
        clearBit(known!, row)
        continue
      }
      const value = (values as Float64Array)[row]!
      const mean = state[at + MEAN]!
      means[row] = state[at + MEAN] = old === 0 || mean === value ? value : (old * mean + fresh * value) / (old + fresh)
      state[at + WEIGHT] = adjust ? old + 1 : 1
      if (++state[at + SEEN]! < minSamples) clearBit(known!, row)
    }
    return fixedColumn(types.float64, means, known)
  }
}
