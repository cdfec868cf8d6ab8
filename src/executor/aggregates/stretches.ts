import { bitmapBytes } from '../../core/bitmap.js'
import {
  arrayTypeOf,
  byteWidthOf,
  type Column,
  type FixedColumn,
  fixedColumn,
  isFixedWidth,
  slotsPerRow,
} from '../../core/column.js'
import { type Expr, type Field, isCall } from '../../core/expr.js'
import { sliceColumn } from '../../core/slice.js'
import { type DataType, isFloat, isWideDecimal } from '../../core/types.js'
import { bitsFrom, eachRow, increase, item, long, routines, set } from '../routine.js'
import { type Arena, staging } from '../scratch.js'
import type { BasicCall } from './definitions.js'

const REDUCTIONS = ['count', 'sum', 'min', 'max'] as const
type Reduction = (typeof REDUCTIONS)[number]

/** Items are copied in about this many at a time. */
const MOST_ITEMS = 1 << 15

export const fitsLane = (type: DataType): boolean =>
  isFixedWidth(type) && !isWideDecimal(type) && type.kind !== 'uint64'

/** The column of a basic aggregate that needs no kernel of its own. Casts added to the `given` arguments change no value. */
export function reducedColumn({ fn, args: [arg], filter }: BasicCall, given: ReadonlySet<Expr>): Field | undefined {
  if (filter !== undefined || !REDUCTIONS.includes(fn as Reduction)) return undefined
  let value = arg!
  while (!given.has(value) && isCall(value, 'cast')) value = value.args[0]!
  return value.kind === 'column' && fitsLane(value.type) ? value : undefined
}

/** How a total starts, takes in `value` and is written. An exact sum has its upper half in `high`. */
function stepsOf(fn: Reduction, float: boolean, bytes: number) {
  if (fn === 'count')
    return { next: '%total', write: `(i64.store ${item('%out', '%row', 8)} (i64.extend_i32_u %count))` }
  if (fn === 'sum' && float) {
    return { next: '(f64.add %total %value)', write: `(f64.store ${item('%out', '%row', 8)} %total)` }
  }
  const place = item('%out', '%row', fn === 'sum' ? 16 : bytes)
  if (fn === 'sum') {
    const carry = '(i64.extend_i32_u (i64.lt_u (i64.add %total %value) %value))'
    return {
      next: `${set('high', `(i64.add %high (i64.add (i64.shr_s %value ${long(63)}) ${carry}))`)} (i64.add %total %value)`,
      write: `(i64.store ${place} %total) (i64.store offset=8 ${place} %high)`,
    }
  }
  if (!float) {
    return {
      none: fn === 'min' ? 2n ** 63n - 1n : -(2n ** 63n),
      next: `(select %total %value (i64.${fn === 'min' ? 'lt' : 'gt'}_s %total %value))`,
      write: `(i64.store${bytes === 8 ? '' : bytes * 8} ${place} %total)`,
    }
  }
  // NaN is above every number.
  const least = '(select %total %value (i32.or (f64.le %total %value) (f64.ne %value %value)))'
  return {
    none: fn === 'min' ? 'nan' : '-inf',
    next: fn === 'min' ? least : '(f64.max %total %value)',
    write: bytes === 8 ? `(f64.store ${place} %total)` : `(f32.store ${place} (f32.demote_f64 %total))`,
  }
}

function readItem(float: boolean, bytes: number, signed: boolean): string {
  const place = item('%items', '%at', bytes)
  if (bytes === 8) return `(${float ? 'f64' : 'i64'}.load ${place})`
  return float ? `(f64.promote_f32 (f32.load ${place}))` : `(i64.load${bytes * 8}_${signed ? 's' : 'u'} ${place})`
}

/** Sets the bit of each stretch that has a value, and tells whether any has none. */
const reducing = routines((reduction: number, float: boolean, bytes: number, signed: boolean, nullable: boolean) => {
  const fn = REDUCTIONS[reduction]!
  const lane = float ? 'f64' : 'i64'
  const { none = 0, next, write } = stepsOf(fn, float, bytes)
  const identity = `(${lane}.const ${none})`
  const value = fn === 'count' ? identity : readItem(float, bytes, signed)
  const counts = nullable ? `(i32.and ${bitsFrom('%validity', '%at')} #1)` : '#1'
  const eachItem = `(if (i32.lt_u %at %end) (then (loop $items
    ${set('valid', counts)} ${increase('count', '%valid')}
    ${set('value', nullable ? `(select ${value} ${identity} %valid)` : value)}
    ${next} (local.set $total)
    (br_if $items (i32.lt_u (local.tee $at (i32.add %at #1)) %end)))))`
  return {
    params: 'rows offsets items validity out present',
    locals: `at end count valid byte lacking value:${lane} total:${lane} high:i64`,
    body: `${eachRow(`${set('end', `(i32.sub (i32.load offset=4 ${item('%offsets')}) (i32.load %offsets))`)}
      ${set('total', identity)} ${set('high', long(0))} ${set('count', '#0')}
      ${fn === 'count' && !nullable ? `${set('count', '(i32.sub %end %at)')} ${set('at', '%end')}` : eachItem}
      ${write}
      ${set('lacking', '(i32.or %lacking (i32.eqz %count))')}
      ${set('byte', '(i32.or (select %byte #0 (i32.and %row #7)) (i32.shl (i32.ne %count #0) (i32.and %row #7)))')}
      (i32.store8 (i32.add %present (i32.shr_u %row #3)) %byte)`)}
      (return %lacking)`,
  }
})

/** A basic aggregate that has a `reducedColumn`, of the items between each two offsets. The result is in the arena. */
export function reduceStretches({ fn, field }: BasicCall, items: Column, offsets: Int32Array, arena: Arena): Column {
  const length = offsets.length - 1
  const { type } = items
  const results = arena.allocate(arrayTypeOf(field.type), length * slotsPerRow(field.type))
  const present = arena.allocate(Uint8Array, bitmapBytes(length))
  const variant = [REDUCTIONS.indexOf(fn as Reduction), isFloat(type), byteWidthOf(type)] as const
  const reduce = reducing(...variant, !type.kind.startsWith('uint'), items.validity !== undefined)
  let lacking = 0
  for (let from = 0, to = 0; from < length; from = to) {
    // Eight stretches at a time, which fill a byte of `present`.
    do to = Math.min(to + 8, length)
    while (to < length && offsets[to]! - offsets[from]! < MOST_ITEMS)
    const { values, validity } = sliceColumn(items as FixedColumn, offsets[from]!, offsets[to]!)
    staging.release()
    lacking |= reduce(
      to - from,
      staging.addressOf(offsets.subarray(from, to + 1)),
      fn === 'count' ? 0 : staging.addressOf(values),
      validity ? staging.addressOf(validity) : 0,
      results.byteOffset + from * byteWidthOf(field.type),
      present.byteOffset + from / 8,
    )
  }
  return fixedColumn(field.type, results, lacking && (fn === 'min' || fn === 'max') ? present : undefined)
}
