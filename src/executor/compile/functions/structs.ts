import { type StructColumn, structColumn } from '../../../core/column.js'
import type { Lowerings } from '../lowering.js'

export const structs: Lowerings<'struct' | 'field'> = {
  struct: ({ type }) => ({ seesNulls: true, columns: (args, { length }) => structColumn(type, length, args) }),
  field: ({ options }) => ({ columns: ([column]) => (column as StructColumn).children[options.index]! }),
}
