import type { Batch } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import { formatScalar } from '../../core/scalar-text.js'
import { formatType, type NamedType } from '../../core/types.js'
import { fieldConversions, type Inexact } from '../convert.js'

const inexact: Inexact = (name, column, row, to) =>
  fail(
    'TYPE_MISMATCH',
    `Column "${name}" of the Delta table is ${formatType(to)}, which cannot hold the ${formatType(column.type)} ` +
      `${formatScalar(scalarAt(column, row), column.type)} exactly. Cast or round the column first.`,
  )

/** Matches columns by name and changes their types, but never a value. One that is missing is null. */
export function converter(from: readonly NamedType[], to: readonly NamedType[]): (batch: Batch) => Batch {
  const fields = fieldConversions(from, to, '', inexact)
  return ({ length, columns }) => ({ length, columns: fields.map((field) => field(length, (at) => columns[at]!)) })
}
