import { bothValid, isValid } from '../../core/bitmap.js'
import {
  type Batch,
  type Column,
  type ListColumn,
  listColumn,
  type StructColumn,
  structColumn,
  withValidity,
} from '../../core/column.js'
import { nullColumn, scalarAt } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import { allOf, call, type Expr, newField } from '../../core/expr.js'
import { formatScalar } from '../../core/scalar-text.js'
import { take } from '../../core/take.js'
import { type DataType, formatType, itemTypeOf, type NamedType, sameType, types } from '../../core/types.js'
import { compileFilter, compileProjection } from '../../executor/compile/index.js'
import { retainColumn } from '../../executor/pipeline/retain.js'
import { withArena } from '../../executor/scratch.js'

type Conversion = (column: Column) => Column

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
function exactCast(from: DataType, to: DataType, name: string): Conversion {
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
      if (row === undefined) return retainColumn(convert(batch, arena))
      return fail(
        'TYPE_MISMATCH',
        `Column "${name}" of the Delta table is ${formatType(to)}, which cannot hold the ${formatType(from)} ` +
          `${formatScalar(scalarAt(column, row), from)} exactly. Cast or round the column first.`,
      )
    })
}

function fieldConversions(from: readonly NamedType[], to: readonly NamedType[], prefix: string) {
  const positions = new Map(from.map(({ name }, position) => [name, position]))
  return to.map(({ name, type }): ((length: number, columnAt: (position: number) => Column) => Column) => {
    const position = positions.get(name)
    if (position === undefined) return (length) => nullColumn(type, length)
    const convert = conversion(from[position]!.type, type, prefix + name)
    return (_, columnAt) => convert(columnAt(position))
  })
}

function conversion(from: DataType, to: DataType, name: string): Conversion {
  if (sameType(from, to)) return (column) => column
  if (from.kind === 'null') return ({ length }) => nullColumn(to, length)
  if (from.kind === 'struct' && to.kind === 'struct') {
    const fields = fieldConversions(from.fields, to.fields, `${name}.`)
    return (column) => {
      const children = fields.map((field) => field(column.length, (at) => fieldOf(column as StructColumn, at)))
      return structColumn(to, column.length, children, column.validity)
    }
  }
  if ((from.kind === 'list' || from.kind === 'map') && (to.kind === 'list' || to.kind === 'map')) {
    const convert = conversion(itemTypeOf(from), itemTypeOf(to), name)
    return (column) => {
      const { offsets, items, validity } = withoutStrayItems(column as ListColumn)
      return listColumn(to, offsets, convert(items), validity)
    }
  }
  return exactCast(from, to, name)
}

/** Matches columns by name and changes their types, but never a value. One that is missing is null. */
export function converter(from: readonly NamedType[], to: readonly NamedType[]): (batch: Batch) => Batch {
  const fields = fieldConversions(from, to, '')
  return ({ length, columns }) => ({ length, columns: fields.map((field) => field(length, (at) => columns[at]!)) })
}
