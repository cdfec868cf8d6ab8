import { bothValid, isValid } from '../core/bitmap.js'
import {
  type Column,
  type ListColumn,
  listColumn,
  type StructColumn,
  structColumn,
  withValidity,
} from '../core/column.js'
import { nullColumn } from '../core/column-scalars.js'
import { allOf, call, type Expr, newField } from '../core/expr.js'
import { take } from '../core/take.js'
import { type DataType, itemTypeOf, type NamedType, sameType, types } from '../core/types.js'
import { compileFilter, compileProjection } from '../executor/compile/index.js'
import { retainColumn } from '../executor/pipeline/retain.js'
import { withArena } from '../executor/scratch.js'

type Conversion = (column: Column) => Column

/** Reports that the value in `row` of a column, which may be a part of a nested one, has no equal in another type. */
export type Inexact = (name: string, column: Column, row: number, to: DataType) => never

/** The same lists with no item that none of them holds, since such an item may have any value. */
export function withoutStrayItems({ type, length, offsets, items, validity }: ListColumn): ListColumn {
  const ends = new Int32Array(length + 1)
  const held = new Int32Array(offsets[length]! - offsets[0]!)
  let count = 0
  for (let row = 0; row < length; row++) {
    if (isValid(validity, row)) for (let item = offsets[row]!; item < offsets[row + 1]!; item++) held[count++] = item
    ends[row + 1] = count
  }
  return listColumn(type, ends, count === items.length ? items : take(items, held.subarray(0, count)), validity)
}

/** A struct's field, null wherever the struct is. */
export function fieldOf({ children, validity, length }: StructColumn, position: number): Column {
  const child = children[position]!
  return withValidity(child, bothValid(child.validity, validity, length))
}

/** A value fits where it comes back the same from the other type. */
function exactCast(from: DataType, to: DataType, name: string, inexact: Inexact): Conversion {
  const value = newField(name, from)
  const cast = call('cast', [value], to, { strict: false })
  const test = (fn: 'eq' | 'isNull' | 'isNotNull', ...args: Expr[]) => call(fn, args, types.boolean)
  const back = call('cast', [cast], from, { strict: false })
  const same = allOf([test('isNotNull', back), test('eq', back, value)])
  const misfits = compileFilter(allOf([test('isNotNull', value), call('not', [same], types.boolean)]), [value])
  const convert = compileProjection([cast], [value])
  return (column) =>
    withArena((arena) => {
      const batch = { length: column.length, columns: [column] }
      const [row] = misfits(batch, arena)
      return row === undefined ? retainColumn(convert(batch, arena)) : inexact(name, column, row, to)
    })
}

/** Matches fields by name. One that is missing is null. */
export function fieldConversions(
  from: readonly NamedType[],
  to: readonly NamedType[],
  prefix: string,
  inexact: Inexact,
) {
  const positions = new Map(from.map(({ name }, position) => [name, position]))
  return to.map(({ name, type }): ((length: number, columnAt: (position: number) => Column) => Column) => {
    const position = positions.get(name)
    if (position === undefined) return (length) => nullColumn(type, length)
    const convert = conversion(from[position]!.type, type, prefix + name, inexact)
    return (_, columnAt) => convert(columnAt(position))
  })
}

/** Changes a column's type, but never a value. */
export function conversion(from: DataType, to: DataType, name: string, inexact: Inexact): Conversion {
  if (sameType(from, to)) return (column) => column
  if (from.kind === 'null') return ({ length }) => nullColumn(to, length)
  if (from.kind === 'struct' && to.kind === 'struct') {
    const fields = fieldConversions(from.fields, to.fields, `${name}.`, inexact)
    return (column) => {
      const children = fields.map((field) => field(column.length, (at) => fieldOf(column as StructColumn, at)))
      return structColumn(to, column.length, children, column.validity)
    }
  }
  if ((from.kind === 'list' || from.kind === 'map') && (to.kind === 'list' || to.kind === 'map')) {
    const convert = conversion(itemTypeOf(from), itemTypeOf(to), name, inexact)
    return (column) => {
      const { offsets, items, validity } = withoutStrayItems(column as ListColumn)
      return listColumn(to, offsets, convert(items), validity)
    }
  }
  return exactCast(from, to, name, inexact)
}
