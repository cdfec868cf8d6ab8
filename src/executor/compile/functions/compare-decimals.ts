import { isValid } from '../../../core/bitmap.js'
import { type Column, type FixedColumn, fixedColumn } from '../../../core/column.js'
import { scalarAt } from '../../../core/column-scalars.js'
import type { Call } from '../../../core/expr.js'
import { coerce } from '../../../core/functions/coerce.js'
import { scaleOf, types } from '../../../core/types.js'
import type { ColumnLowering } from '../lowering.js'

function fractionAt(column: Column, row: number): [numerator: bigint, denominator: bigint] {
  let value = scalarAt(column, row) as bigint | number
  if (typeof value === 'bigint') return [value, 10n ** BigInt(scaleOf(column.type))]
  let doublings = 0n
  for (; !Number.isInteger(value); doublings++) value *= 2
  return [BigInt(value), 1n << doublings]
}

function exactOrder(a: Column, b: Column, row: number): number {
  const [[p, q], [r, s]] = [fractionAt(a, row), fractionAt(b, row)]
  return Math.sign(Number(p * s - r * q))
}

/** Rounding keeps order, so only rows whose nearest floats are equal need exact arithmetic. The left side is no float. */
export function compareDecimals({ args }: Call): ColumnLowering {
  return {
    args: [...args, ...args.map((arg) => coerce(arg, types.float64))],
    columns([a, b, ...rounded], { length, arena, validity }) {
      const [xs, ys] = rounded.map((column) => (column as FixedColumn).values as Float64Array)
      const orders = arena.allocate(Int8Array, length)
      for (let row = 0; row < length; row++) {
        const tied = xs![row] === ys![row] && isValid(validity, row)
        orders[row] = tied ? exactOrder(a!, b!, row) : xs![row]! > ys![row]! ? 1 : -1
      }
      return fixedColumn(types.int8, orders)
    },
  }
}
