import { BytesBuilder } from '../../../core/bytes-builder.js'
import { bytesColumn, type Column } from '../../../core/column.js'
import { types } from '../../../core/types.js'
import type { ColumnContext, Lowerings } from '../lowering.js'
import { assemble } from '../simd/assemble.js'
import { textReader } from './js-text.js'
import { addressOfBytes } from './search.js'
import { flat, isAllAscii, usedBytes } from './spans.js'

type Flip = (from: number, size: number, target: number, firstLetter: number) => void

const FLIP = `
  (func (export "flip") (param $from i32) (param $size i32) (param $out i32) (param $first i32)
    (local $at i32) (local $bytes v128)
    (loop $next
      (local.set $bytes (v128.load (i32.add (local.get $from) (local.get $at))))
      (v128.store (i32.add (local.get $out) (local.get $at)) (v128.xor (local.get $bytes)
        (v128.and (i8x16.splat (i32.const 32))
          (i8x16.lt_u (i8x16.sub (local.get $bytes) (i8x16.splat (local.get $first))) (i8x16.splat (i32.const 26))))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $size)))))`

let flip: Flip | undefined

function changeCase(column: Column, { length, arena }: ColumnContext, upper: boolean): Column {
  const text = flat(column, arena)
  const source = usedBytes(text)
  if (!isAllAscii(text)) {
    const [read, out] = [textReader(text), new BytesBuilder(types.string, length, source.length)]
    for (let row = 0; row < length; row++) out.appendString(upper ? read(row).toUpperCase() : read(row).toLowerCase())
    return out.finish()
  }
  const [data, offsets] = [arena.allocate(Uint8Array, source.length), arena.allocate(Int32Array, length + 1)]
  flip ??= assemble<{ flip: Flip }>(FLIP).flip
  flip(addressOfBytes(source, arena), source.length, data.byteOffset, (upper ? 'a' : 'A').charCodeAt(0))
  const given = text.offsets
  const first = given[0]!
  for (let row = 0; row <= length; row++) offsets[row] = given[row]! - first
  return bytesColumn(types.string, offsets, data)
}

export const letterCases: Lowerings<'str.toLowercase' | 'str.toUppercase'> = {
  'str.toLowercase': () => ({ columns: ([column], context) => changeCase(column!, context, false) }),
  'str.toUppercase': () => ({ columns: ([column], context) => changeCase(column!, context, true) }),
}
