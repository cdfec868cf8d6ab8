import type { Allocator } from '../core/allocator.js'
import { bitmapBytes, bothValid } from '../core/bitmap.js'
import {
  arrayTypeOf,
  type Batch,
  type BytesColumn,
  batchByteSize,
  bitsColumn,
  byteSizeOf,
  bytesColumn,
  byteWidthOf,
  type Column,
  dictionaryColumn,
  type FixedColumn,
  fixedColumn,
  slotsPerRow,
  type Values,
  withValidity,
} from '../core/column.js'
import { concatBatches, concatColumns } from '../core/concat.js'
import { checkOffset } from '../core/copy-bytes.js'
import { take, takeAllOrNull, takeInt32 } from '../core/take.js'
import { types } from '../core/types.js'
import { bitsInRuns, bytesInRuns, type Runs, runsOf, valuesInRuns } from './gather-runs.js'
import { batchOf } from './morsel.js'
import { everyArray } from './pipeline/retain.js'
import { bitsFrom, eachRow, increase, item, load, routines, store } from './routine.js'
import { Arena, isScratch, staging, withArena } from './scratch.js'

const MOVES: Record<number, readonly [load: string, store: string]> = {
  1: ['i32.load8_u', 'i32.store8'],
  2: ['i32.load16_u', 'i32.store16'],
  4: ['i32.load', 'i32.store'],
  8: ['i64.load', 'i64.store'],
  16: ['v128.load', 'v128.store'],
}

const indexAt = (k: number) => `(i32.load offset=${k * 4} ${item('%indices')})`
const EIGHT = [0, 1, 2, 3, 4, 5, 6, 7]

/** These two read up to seven indices past the end, which are zeros. */
const movingValues = routines((bytes: number) => {
  const [read, write] = MOVES[bytes]!
  const move = (k: number) =>
    `(${write} offset=${k * bytes} ${item('%out', '%row', bytes)} (${read} ${item('%values', indexAt(k), bytes)}))`
  return { params: 'rows indices values out', body: eachRow(EIGHT.slice(0, 4).map(move).join(''), 4) }
})

const movingBits = routines(() => {
  const bit = (k: number) => `(i32.shl (i32.and ${bitsFrom('%bits', indexAt(k))} #1) #${k})`
  const byte = EIGHT.map(bit).reduce((a, b) => `(i32.or ${a} ${b})`)
  return {
    params: 'rows indices bits out',
    body: eachRow(`(i32.store8 (i32.add %out (i32.shr_u %row #3)) ${byte})`, 8),
  }
})

/** A bitmap that fits one vector, as the results for a small dictionary do, is looked up 16 rows at a time. */
const VECTOR_BITS = 128
const movingFewBits = routines(() => {
  const four = (k: number) => `(v128.load offset=${k * 16} ${item('%indices')})`
  const eight = (k: number) => `(i16x8.narrow_i32x4_u ${four(k)} ${four(k + 1)})`
  return {
    params: 'rows indices bits out',
    locals: 'all:v128 places:v128',
    body: `(local.set $all (v128.load %bits)) ${eachRow(
      `(local.set $places (i8x16.narrow_i16x8_u ${eight(0)} ${eight(2)}))
      (i32.store16 (i32.add %out (i32.shr_u %row #3)) (i8x16.bitmask (i8x16.ne (i8x16.splat #0) (v128.and
        (i8x16.swizzle %all (i8x16.shr_u %places #3))
        (i8x16.swizzle (v128.const i8x16 1 2 4 8 16 32 64 128 1 2 4 8 16 32 64 128) (v128.and %places (i8x16.splat #7)))))))`,
      16,
    )}`,
  }
})

/** Lays the chosen ranges end to end, and gives their total, or -1 where that passes 31 bits. */
const placingRanges = routines(() => ({
  params: 'rows indices offsets out',
  locals: 'at total signs',
  body: `${eachRow(`${store('%out', '%row', '%total')}
      (local.set $at ${item('%offsets', load('%indices'))})
      ${increase('total', '(i32.sub (i32.load offset=4 %at) (i32.load %at))')}
      (local.set $signs (i32.or %signs %total))`)}
    ${store('%out', '%rows', '%total')}
    (return (i32.or %total (i32.shr_s %signs #31)))`,
}))

/** Moves 32 bytes at a time. The next string overwrites the excess, and the last one's lands in the padding. */
const movingBytes = routines(() => ({
  params: 'rows indices offsets data places out',
  locals: 'from to end',
  body: eachRow(`
    (local.set $from (i32.add %data ${load('%offsets', load('%indices'))}))
    (local.set $to (i32.add %out ${load('%places')}))
    (local.set $end (i32.add %out (i32.load offset=4 ${item('%places')})))
    (loop $chunks
      (v128.store %to (v128.load %from)) (v128.store offset=16 %to (v128.load offset=16 %from))
      ${increase('from', '#32')}
      (br_if $chunks (i32.lt_u (local.tee $to (i32.add %to #32)) %end)))`),
}))

/** Copying a column in costs about as much as picking this share of its rows from where it lies. */
const COPY_IN_ABOVE = 1 / 24
const MAX_COPIED_BYTES = 8 << 20

function gatherBytes(column: BytesColumn, indices: Int32Array, validity: Uint8Array | undefined, arena: Arena): Column {
  const [first, last] = [column.offsets[0]!, column.offsets[column.length]!]
  const offsets = staging.addressOf(column.offsets)
  const places = arena.allocate(Int32Array, indices.length + 1)
  const total = placingRanges()(indices.length, indices.byteOffset, offsets, places.byteOffset)
  const data = arena.allocate(Uint8Array, checkOffset(total < 0 ? Infinity : total))
  const source = staging.addressOf(column.data.subarray(first, last)) - first
  movingBytes()(indices.length, indices.byteOffset, offsets, source, places.byteOffset, data.byteOffset)
  return bytesColumn(column.type, places, data, validity)
}

function gatherColumn(column: Column, indices: Int32Array, runs: Runs | undefined, arena: Arena): Column {
  staging.release()
  const { type, layout } = column
  const { length, byteOffset } = indices
  const nested = layout === 'list' || layout === 'struct'
  const long = byteSizeOf(column) > MAX_COPIED_BYTES
  if (nested || long || (length < column.length * COPY_IN_ABOVE && !everyArray(column, isScratch))) {
    return take(column, indices, arena)
  }
  const bitsAt = (bits: Uint8Array) => {
    const out = arena.allocate(Uint8Array, bitmapBytes(length))
    const move = column.length <= VECTOR_BITS ? movingFewBits() : movingBits()
    if (runs !== undefined) bitsInRuns(runs, bits, out)
    else move(length, byteOffset, staging.addressOf(bits), out.byteOffset)
    return out
  }
  const valuesAt = <Array extends Values>(values: Values, bytes: number, out: Array) => {
    if (runs !== undefined) valuesInRuns(runs, values, bytes, out)
    else movingValues(bytes)(length, byteOffset, staging.addressOf(values), out.byteOffset)
    return out
  }
  const validity = column.validity && bitsAt(column.validity)
  switch (layout) {
    case 'fixed': {
      const out = arena.allocate(arrayTypeOf(type), length * slotsPerRow(type))
      return fixedColumn(type, valuesAt(column.values, byteWidthOf(type), out), validity)
    }
    case 'bits':
      return bitsColumn(type, length, bitsAt(column.bits), validity)
    case 'bytes':
      return runs ? bytesInRuns(runs, column, validity, arena) : gatherBytes(column, indices, validity, arena)
    case 'dictionary':
      return dictionaryColumn(
        valuesAt(column.indices, 4, arena.allocate(Int32Array, length)),
        column.dictionary,
        validity,
      )
  }
}

/** `takeBatch` into scratch memory. It runs as WebAssembly on columns that are there or are worth copying in. */
export function gather(batch: Batch, indices: Int32Array, arena: Arena, runs?: Runs): Batch {
  const { length } = indices
  if (batch.columns.length === 0) return { length, columns: [] }
  let padded = indices
  if (length % 8 !== 0 || !isScratch(indices)) {
    padded = arena
      .allocate(Int32Array, length + 8)
      .fill(0, length)
      .subarray(0, length)
    arena.copyInto(padded, indices)
  }
  return { length, columns: batch.columns.map((column) => gatherColumn(column, padded, runs, arena)) }
}

/** Where fewer rows are kept, or there are fewer in all, looking for runs seldom pays. */
const RUNS_ABOVE = 0.7
const MIN_ROWS_FOR_RUNS = 2048

/** As {@link gather}, for row numbers that ascend, as a filter's do. Where most are kept, they move in runs. */
export function gatherAscending(batch: Batch, rows: Int32Array, arena: Arena): Batch {
  if (rows.length === batch.length) return batch
  const dense = batch.columns.length > 0 && rows.length > Math.max(batch.length * RUNS_ABOVE, MIN_ROWS_FOR_RUNS)
  return gather(batch, rows, arena, dense ? runsOf(rows, arena) : undefined)
}

/** `takeInt32`, as WebAssembly where the result is to be in scratch memory. */
export function gatherInt32(values: Int32Array, indices: Int32Array, memory: Allocator): Int32Array {
  if (!(memory instanceof Arena)) return takeInt32(values, indices, memory)
  return (gather(batchOf([fixedColumn(types.int32, values)]), indices, memory).columns[0] as FixedColumn)
    .values as Int32Array
}

/** `takeBatch` by way of scratch memory, a column at a time. Copying in first turns cache misses into a stream. */
export function gatherInto(batch: Batch, indices: Int32Array, memory: Allocator): Batch {
  const gatherOne = (column: Column) =>
    byteSizeOf(column) > MAX_COPIED_BYTES || indices.byteLength > MAX_COPIED_BYTES
      ? take(column, indices, memory)
      : withArena((arena) => concatColumns(column.type, gather(batchOf([column]), indices, arena).columns, memory))
  return { length: indices.length, columns: batch.columns.map(gatherOne) }
}

/** A batch to gather from again and again: a copy in scratch memory, where it is small. */
export function nearby(batch: Batch, home: Arena): Batch {
  const types = batch.columns.map((column) => column.type)
  return batchByteSize(batch) <= MAX_COPIED_BYTES ? concatBatches(types, [batch], home) : batch
}

/** Turns each index of -1 into 0, and sets a bit for each other one. */
const markingPresent = routines(() => ({
  params: 'rows indices out present',
  locals: 'low:v128 high:v128 byte',
  body: eachRow(
    `(local.set $low (v128.load ${item('%indices')})) (local.set $high (v128.load offset=16 ${item('%indices')}))
    (v128.store ${item('%out')} (i32x4.max_s %low (i32x4.splat #0)))
    (v128.store offset=16 ${item('%out')} (i32x4.max_s %high (i32x4.splat #0)))
    (local.set $byte (i16x8.bitmask (i16x8.narrow_i32x4_s %low %high)))
    (i32.store8 (i32.add %present (i32.shr_u %row #3)) (i32.xor %byte #-1))`,
    8,
  ),
}))

/** Indices where -1 stands for no row: the same with 0 in its place, and the bitmap of the others. */
export function splitMissing(indices: Int32Array, arena: Arena): { inRange: Int32Array; present: Uint8Array } {
  const { length } = indices
  const [inRange, present] = [arena.allocate(Int32Array, length), arena.allocate(Uint8Array, bitmapBytes(length))]
  markingPresent()(length, arena.addressOf(indices), inRange.byteOffset, present.byteOffset)
  return { inRange, present }
}

/** As {@link gather} from a batch with rows, where an index of -1 gives null. */
export function gatherOrNull(batch: Batch, indices: Int32Array, arena: Arena): Batch {
  const { length } = indices
  if (batch.columns.some((column) => 'offsets' in column || column.layout === 'struct')) {
    return { length, columns: takeAllOrNull(batch.columns, indices, arena) }
  }
  const { inRange, present } = splitMissing(indices, arena)
  const { columns } = gather(batch, inRange, arena)
  return { length, columns: columns.map((one) => withValidity(one, bothValid(one.validity, present, length, arena))) }
}
