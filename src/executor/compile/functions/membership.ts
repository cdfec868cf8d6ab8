import { heap } from '../../../core/allocator.js'
import {
  type BytesColumn,
  bitsColumn,
  bytesColumn,
  byteWidthOf,
  type Column,
  type FixedColumn,
  isFixedWidth,
  viewAs,
} from '../../../core/column.js'
import { columnFromScalars, scalarAt } from '../../../core/column-scalars.js'
import { anyOf, type Call, call, type Expr, FALSE, literal } from '../../../core/expr.js'
import { compareScalars, type Scalar } from '../../../core/scalar.js'
import { decodeDictionary } from '../../../core/take.js'
import { isBytes, isFloat, isNested, types } from '../../../core/types.js'
import { Interner } from '../../hash/interner.js'
import { buildKeyFilter, markMembers } from '../../join/key-filter.js'
import type { ColumnLowering, Lowering, Lowerings } from '../lowering.js'
import { isKernelType } from '../simd/values.js'
import { equalsAny } from '../text/compare.js'
import { testRows } from './rows.js'

/** Up to here, comparing with each value in SIMD beats a hash table. */
const MAX_COMPARED = 16
const MAX_COMPARED_TEXTS = 6

function asBytes(column: Column): BytesColumn {
  if (column.layout === 'dictionary') return decodeDictionary(column)
  if (column.layout !== 'fixed') return column as BytesColumn
  const width = byteWidthOf(column.type)
  const offsets = new Int32Array(column.length + 1)
  for (let row = 0; row < offsets.length; row++) offsets[row] = row * width
  return bytesColumn(types.binary, offsets, viewAs(Uint8Array, column.values))
}

function hashed(arg: Expr, values: readonly Scalar[]): ColumnLowering {
  const members = new Interner()
  members.intern(asBytes(columnFromScalars(values, arg.type)), new Int32Array(values.length))
  return {
    args: [arg],
    columns([column], context) {
      const ids = context.arena.allocate(Int32Array, context.length)
      members.find(asBytes(column!), ids)
      return testRows(context, (row) => ids[row]! >= 0)
    },
  }
}

/** Whole numbers that lie close enough together, as a bitmap. */
function mapped({ type }: Expr, values: readonly Scalar[]): ColumnLowering | undefined {
  if (!isFixedWidth(type)) return undefined
  const filter = buildKeyFilter(columnFromScalars(values, type), heap)
  if (filter.min === undefined) return undefined
  return {
    columns: ([column], { length, arena }) =>
      bitsColumn(types.boolean, length, markMembers(filter, column as FixedColumn, arena)),
  }
}

function includes(sorted: readonly Scalar[], value: Scalar): boolean {
  for (let [low, high] = [0, sorted.length]; low < high; ) {
    const middle = (low + high) >>> 1
    const order = compareScalars(sorted[middle]!, value)
    if (order === 0) return true
    if (order < 0) low = middle + 1
    else high = middle
  }
  return false
}

function isIn(expr: Call<'isIn'>): Lowering {
  const [arg, { values }] = [expr.args[0]!, expr.options]
  const equals = (value: Scalar) => call('eq', [arg, literal(value, arg.type)], types.boolean)
  if (values.length === 0) {
    const isNull = call('isNull', [arg], types.boolean)
    return { rewrite: call('when', [isNull, literal(null, types.boolean), FALSE], types.boolean) }
  }
  if (values.length <= (isKernelType(arg.type) ? MAX_COMPARED : 1)) return { rewrite: anyOf(values.map(equals)) }
  if (isBytes(arg.type) && values.length <= MAX_COMPARED_TEXTS) {
    const texts = values.map((value) => new Uint8Array(Buffer.from(value as string)))
    return { columns: ([column], context) => equalsAny(column!, texts, context) }
  }
  if (isNested(arg.type)) {
    return { columns: ([column], context) => testRows(context, (row) => includes(values, scalarAt(column!, row))) }
  }
  if (!isFloat(arg.type)) return mapped(arg, values) ?? hashed(arg, values)
  // Equal floats must have equal bytes. NaN has many forms, and adding 0 turns -0 into 0.
  if (Number.isNaN(values.at(-1))) {
    return { rewrite: anyOf([equals(Number.NaN), { ...expr, options: { values: values.slice(0, -1) } }]) }
  }
  const plain = values.map((value) => (value as number) + 0)
  return hashed(call('add', [arg, literal(0, arg.type)], arg.type), plain)
}

export const membership: Lowerings<'isIn'> = { isIn }
