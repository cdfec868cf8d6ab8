import { bitmapBytes } from '../../../core/bitmap.js'
import { bytesColumn, type Column, type FixedColumn, fixedColumn, withValidity } from '../../../core/column.js'
import { types } from '../../../core/types.js'
import { gather } from '../../../executor/gather.js'
import { batchOf } from '../../../executor/morsel.js'
import { eachRow, increase, item, load, routines, splat, store } from '../../../executor/routine.js'
import type { Arena } from '../../../executor/scratch.js'
import { least } from './routine-text.js'

const reaches = (offset: number): string =>
  `(i32x4.ge_s (v128.load offset=${offset} ${item('%levels')}) ${splat('%least')})`

const markingLevels = routines(() => ({
  params: 'rows levels least out',
  body: eachRow(
    `(i32.store8 (i32.add %out (i32.shr_u %row #3)) (i16x8.bitmask (i16x8.narrow_i32x4_s ${reaches(0)} ${reaches(16)})))`,
    8,
  ),
}))

/** A bit for each level in scratch memory, set where it is at least `level`. */
export function bitsAtLeast(levels: Int32Array, level: number, arena: Arena): Uint8Array {
  const bits = arena.allocate(Uint8Array, bitmapBytes(levels.length))
  markingLevels()(levels.length, levels.byteOffset, level, bits.byteOffset)
  return bits
}

/** For each row and the end, how many rows before it have a value, but no more than `last`. */
const ranking = routines(() => ({
  params: 'rows levels defined last out',
  locals: 'rank',
  body: `${eachRow(`${store('%out', '%row', least('%rank', '%last'))} ${increase('rank', `(i32.eq ${load('%levels')} %defined)`)}`)}
    ${store('%out', '%rows', '%rank')}`,
}))

/** Moves values, at least one, apart to the rows whose level is `definedAt`. The other rows are null. */
export function spreadOverNulls(values: Column, levels: Int32Array, definedAt: number, arena: Arena): Column {
  const { length } = levels
  const validity = bitsAtLeast(levels, definedAt, arena)
  const ranks = arena.allocate(Int32Array, length + 1)
  const pick = (column: Column, rows: Int32Array) => gather(batchOf([column]), rows, arena).columns[0]!
  ranking()(length, levels.byteOffset, definedAt, values.length - Number(values.layout !== 'bytes'), ranks.byteOffset)
  if (values.layout !== 'bytes') return withValidity(pick(values, ranks.subarray(0, length)), validity)
  const offsets = pick(fixedColumn(types.int32, values.offsets), ranks) as FixedColumn
  return bytesColumn(values.type, offsets.values as Int32Array, values.data, validity)
}
