import { newBitmap } from '../../../core/bitmap.js'
import { bitsColumn, type Column } from '../../../core/column.js'
import { sliceColumn } from '../../../core/slice.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import type { ColumnContext } from '../lowering.js'
import { assemble } from '../simd/assemble.js'
import { addressesOf, placeSpans } from './pieces.js'
import { NEXT_ROW, rowsEqualToAny } from './search.js'
import { flat, hasOneEntry } from './spans.js'

type Compare = (...addressesAndCounts: number[]) => void

const SIDES = ['a', 'b']
const eachSide = (code: (side: string) => string): string => SIDES.map(code).join('')

/** Bits 0, 1 and 2 of `$wanted` are the answers for below, equal and above. */
const COMPARE = `
  (func (export "compare")
    ${eachSide((s) => `(param $${s}Base i32) (param $${s}Starts i32) (param $${s}Ends i32) (param $${s}Step i32)`)}
    (param $rows i32) (param $wanted i32) (param $bits i32)
    ${eachSide((s) => `(local $${s} i32) (local $${s}Size i32)`)}
    (local $row i32) (local $word i32) (local $shared i32) (local $at i32) (local $equal i32) (local $order i32)
    (loop $next
      ${eachSide(
        (s) => `
      (local.set $${s} (i32.load (local.get $${s}Starts)))
      (local.set $${s}Size (i32.sub (i32.load (local.get $${s}Ends)) (local.get $${s})))
      (local.set $${s} (i32.add (local.get $${s}) (local.get $${s}Base)))
      (local.set $${s}Starts (i32.add (local.get $${s}Starts) (local.get $${s}Step)))
      (local.set $${s}Ends (i32.add (local.get $${s}Ends) (local.get $${s}Step)))`,
      )}
      (local.set $order (i32.sub (local.get $aSize) (local.get $bSize)))
      (local.set $shared (select (local.get $aSize) (local.get $bSize) (i32.lt_s (local.get $order) (i32.const 0))))
      ;; Where below and above give the same answer, sizes that differ settle it.
      (local.set $shared (select (i32.const 0) (local.get $shared) (i32.and (i32.ne (local.get $order) (i32.const 0))
        (i32.eq (i32.and (local.get $wanted) (i32.const 1)) (i32.shr_u (local.get $wanted) (i32.const 2))))))
      (local.set $at (i32.const 0))
      (loop $blocks
        (local.set $equal (i32.shr_u (i32.wrap_i64 (i64.ctz (i64.xor
          ${eachSide((s) => `(i64.load (i32.add (local.get $${s}) (local.get $at)))`)}))) (i32.const 3)))
        (if (i32.and (i32.eq (local.get $equal) (i32.const 8)) (i32.lt_u (local.get $at) (local.get $shared))) (then
          (local.set $at (i32.add (local.get $at) (i32.const 8)))
          (br $blocks))))
      (local.set $at (i32.add (local.get $at) (local.get $equal)))
      (local.set $order (select (i32.sub ${eachSide((s) => `(i32.load8_u (i32.add (local.get $${s}) (local.get $at)))`)})
        (local.get $order) (i32.lt_u (local.get $at) (local.get $shared))))
      (local.set $word (i32.or (local.get $word) (i32.shl (i32.and (i32.const 1) (i32.shr_u (local.get $wanted)
        (i32.add (i32.ge_s (local.get $order) (i32.const 0)) (i32.gt_s (local.get $order) (i32.const 0))))) (local.get $row))))
      ${NEXT_ROW})`

let compare: Compare | undefined

function sideOf(column: Column, arena: Arena): number[] {
  const isConstant = hasOneEntry(column)
  const spans = placeSpans(isConstant ? sliceColumn(column, 0, 1) : column, arena)
  return [...addressesOf(spans, arena), isConstant ? 0 : Int32Array.BYTES_PER_ELEMENT]
}

/** Whether the order of two string or binary columns `holds` on each row. */
export function compareBytes(a: Column, b: Column, holds: (order: number) => boolean, context: ColumnContext): Column {
  const { length, arena } = context
  const bits = newBitmap(length, false, arena)
  const wanted = Number(holds(-1)) | (Number(holds(0)) << 1) | (Number(holds(1)) << 2)
  compare ??= assemble<{ compare: Compare }>(COMPARE).compare
  if (length > 0) compare(...sideOf(a, arena), ...sideOf(b, arena), length, wanted, bits.byteOffset)
  return bitsColumn(types.boolean, length, bits)
}

/** Whether each row of a string or binary column is one of a few values. */
export function equalsAny(column: Column, values: readonly Uint8Array[], { length, arena }: ColumnContext): Column {
  return bitsColumn(types.boolean, length, rowsEqualToAny(flat(column, arena), values, arena))
}
