import { Arena } from '../scratch.js'
import { assemble } from './simd/assemble.js'
import { LANES } from './simd/step.js'

type Select = (bits: number, length: number, rows: number) => number

/**
 * For each byte of the bitmap, writes eight row numbers from a table and keeps as many as the byte has bits.
 * Where 64 rows have at most four bits among them, it writes four numbers by counting zeros instead.
 */
function assembleSelect(): Select {
  const memory = new Arena()
  const [table, sizes] = [memory.allocate(Int32Array, 256 * 8), memory.allocate(Uint8Array, 256)]
  for (let byte = 0; byte < 256; byte++) {
    const rows = LANES.filter((bit) => byte & (1 << bit))
    table.set(rows, byte * 8)
    sizes[byte] = rows.length * 4
  }
  const half = (offset: number) => `
    (v128.store offset=${offset} (local.get $out) (i32x4.add (local.get $base)
      (v128.load offset=${table.byteOffset + offset} (i32.shl (local.get $byte) (i32.const 5)))))`
  const emitByte = `${half(0)} ${half(16)}
    (local.set $out (i32.add (local.get $out) (i32.load8_u offset=${sizes.byteOffset} (local.get $byte))))`
  const emitLowest = (offset: number) => `
    (i32.store offset=${offset} (local.get $out)
      (i32.add (i32x4.extract_lane 0 (local.get $base)) (i32.wrap_i64 (i64.ctz (local.get $word)))))
    (local.set $word (i64.and (local.get $word) (i64.sub (local.get $word) (i64.const 1))))`
  const sparseWords = `
    (block $dense (loop $sparse
      (br_if $dense (i32.gt_u (i32.add (local.get $bits) (i32.const 8)) (local.get $last)))
      (local.set $word (i64.load (local.get $bits)))
      (local.set $count (i32.wrap_i64 (i64.popcnt (local.get $word))))
      (br_if $dense (i32.gt_u (local.get $count) (i32.const 4)))
      ${[0, 4, 8, 12].map(emitLowest).join('')}
      (local.set $out (i32.add (local.get $out) (i32.shl (local.get $count) (i32.const 2))))
      (local.set $base (i32x4.add (local.get $base) (v128.const i32x4 64 64 64 64)))
      (local.set $bits (i32.add (local.get $bits) (i32.const 8)))
      (br $sparse)))`
  return assemble<{ select: Select }>(`
    (func (export "select") (param $bits i32) (param $length i32) (param $out i32) (result i32)
      (local $last i32) (local $byte i32) (local $count i32) (local $word i64) (local $base v128)
      (local.set $last (i32.add (local.get $bits) (i32.shr_u (local.get $length) (i32.const 3))))
      (block $done (loop $next
        (if (i32.eqz (i32.and (local.get $bits) (i32.const 7))) (then ${sparseWords}))
        (local.set $byte (i32.load8_u (local.get $bits)))
        (br_if $done (i32.eq (local.get $bits) (local.get $last)))
        ${emitByte}
        (local.set $base (i32x4.add (local.get $base) (v128.const i32x4 8 8 8 8)))
        (local.set $bits (i32.add (local.get $bits) (i32.const 1)))
        (br $next)))
      (local.set $byte (i32.and (local.get $byte)
        (i32.sub (i32.shl (i32.const 1) (i32.and (local.get $length) (i32.const 7))) (i32.const 1))))
      ${emitByte}
      (local.get $out))`).select
}

let select: Select | undefined

/** The numbers of the rows whose bit is set, ascending. */
export function selectedRows(bits: Uint8Array, length: number, arena: Arena): Int32Array {
  select ??= assembleSelect()
  const rows = arena.allocate(Int32Array, length)
  return rows.subarray(0, (select(arena.addressOf(bits), length, rows.byteOffset) - rows.byteOffset) / 4)
}
