import { bothValid, getBit } from '../../core/bitmap.js'
import type { Batch, BitsColumn } from '../../core/column.js'
import { call, type Expr, literal } from '../../core/expr.js'
import { formatExpr } from '../../core/expr-text.js'
import { canFail } from '../../core/functions/traits.js'
import { takeBatch } from '../../core/take.js'
import type { UserCall } from '../../core/user-function.js'

export const namesOf = (args: readonly Expr[]): string[] =>
  args.map((arg) => (arg.kind === 'column' ? arg.name : formatExpr(arg)))

/** A call's arguments, and then its filter, if any. They cannot fail on a row that the filter leaves out. */
export function inputsOf({ args, filter }: UserCall): readonly Expr[] {
  if (filter === undefined) return args
  const guarded = (arg: Expr) => (canFail(arg) ? call('when', [filter, arg, literal(null, arg.type)], arg.type) : arg)
  return [...args.map(guarded), filter]
}

/** Applies the filter that is the last column. `places` has each row's place among those that are kept, or -1. */
export function selectRows({ columns, length }: Batch): { values: Batch; rows: Int32Array; places: Int32Array } {
  const { bits, validity } = columns.at(-1) as BitsColumn
  const chosen = bothValid(bits, validity, length)!
  const [all, places] = [new Int32Array(length), new Int32Array(length)]
  let count = 0
  for (let row = 0; row < length; row++) {
    const bit = getBit(chosen, row)
    places[row] = bit ? count : -1
    all[count] = row
    count += bit
  }
  const rows = all.subarray(0, count)
  return { values: takeBatch({ length, columns: columns.slice(0, -1) }, rows), rows, places }
}
