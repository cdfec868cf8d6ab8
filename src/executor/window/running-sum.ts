import { isValid } from '../../core/bitmap.js'
import { arrayTypeOf, byteWidthOf, type FixedColumn, fixedColumn, viewAs } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Field } from '../../core/expr.js'
import { formatType, integerRange, isFloat, isWideDecimal } from '../../core/types.js'
import { growingStates, type Runner } from './state.js'

function sumFloats(
  { values, validity }: FixedColumn,
  groups: Int32Array,
  totals: Float64Array,
  sums: Float64Array,
): void {
  const floats = values as Float64Array
  for (let row = 0; row < sums.length; row++) {
    if (!isValid(validity, row)) continue
    const total = totals[groups[row]!]! + floats[row]!
    totals[groups[row]!] = total
    sums[row] = total
  }
}

// Integers are added as 32-bit words, and their loops give whether all sums fit.

function sumLongs(column: FixedColumn, groups: Int32Array, totals: Int32Array, sums: Int32Array): boolean {
  const { length, validity } = column
  const words = viewAs(Int32Array, column.values)
  let signedOverflow = 0
  let unsignedOverflow = 0
  for (let row = 0; row < length; row++) {
    if (!isValid(validity, row)) continue
    const at = groups[row]! * 2
    const a = totals[at + 1]!
    const b = words[row * 2 + 1]!
    const low = (totals[at]! + words[row * 2]!) | 0
    const high = (a + b + Number(low >>> 0 < totals[at]! >>> 0)) | 0
    signedOverflow |= (a ^ high) & (b ^ high)
    unsignedOverflow |= (a & b) | ((a | b) & ~high)
    totals[at] = low
    totals[at + 1] = high
    sums[row * 2] = low
    sums[row * 2 + 1] = high
  }
  return (column.type.kind === 'uint64' ? unsignedOverflow : signedOverflow) >= 0
}

function sumWideDecimals(column: FixedColumn, groups: Int32Array, totals: Int32Array, sums: Int32Array): boolean {
  const { length, validity } = column
  const words = viewAs(Int32Array, column.values)
  const limbs = viewAs(BigInt64Array, sums)
  const [least, greatest] = integerRange(column.type)!
  const safeTop = Number(greatest >> 96n)
  for (let row = 0; row < length; row++) {
    if (!isValid(validity, row)) continue
    const at = groups[row]! * 4
    let carry = 0
    for (let i = 0; i < 4; i++) {
      const a = totals[at + i]!
      const b = words[row * 4 + i]!
      const sum = (a + b + carry) | 0
      carry = ((a & b) | ((a | b) & ~sum)) >>> 31
      totals[at + i] = sum
      sums[row * 4 + i] = sum
    }
    // A sum that wraps around 128 bits still lands outside 38 digits.
    if (Math.abs(totals[at + 3]!) < safeTop) continue
    const total = (limbs[row * 2 + 1]! << 64n) + BigInt.asUintN(64, limbs[row * 2]!)
    if (total < least || total > greatest) return false
  }
  return true
}

/** Takes a column of the field's type: float64, a 64-bit integer, a duration or a wide decimal. */
export function runningSum({ name, type }: Field): Runner {
  const sumIntegers = isWideDecimal(type) ? sumWideDecimals : sumLongs
  const states = growingStates(byteWidthOf(type) / 4)
  return (inputs, { groups, count }, memory) => {
    const totals = states(count)
    const column = inputs[0] as FixedColumn
    const sums = memory.allocate(arrayTypeOf(type), column.values.length)
    if (isFloat(type)) sumFloats(column, groups, viewAs(Float64Array, totals), sums as Float64Array)
    else if (!sumIntegers(column, groups, totals, viewAs(Int32Array, sums))) {
      fail('OVERFLOW', `The running sum "${name}" overflows ${formatType(type)}. Cast its values to float64 first.`)
    }
    return fixedColumn(type, sums, column.validity)
  }
}
