import { bitmapBytes } from '../core/bitmap.js'
import { type BytesColumn, bytesColumn, type Values } from '../core/column.js'
import { selectedRows } from './compile/selection.js'
import { eachRow, increase, item, load, routines, set, splat, store } from './routine.js'
import { type Arena, SCRATCH_PADDING, staging } from './scratch.js'

/** Ascending row numbers, as stretches of neighbours. Both lists are addresses in scratch memory. */
export interface Runs {
  readonly count: number
  /** The number of rows in all of them. */
  readonly length: number
  /** The first row of each. */
  readonly firsts: number
  /** Where each goes in the result, and then `length`. */
  readonly places: number
}

/** Shorter runs are moved faster row by row. */
const MIN_MEAN_RUN = 5

/** Sets the bit of each row number that does not follow the one before it. */
const markingBreaks = routines(() => {
  const breaks = (offset: number) => `(i32x4.ne (v128.load offset=${offset + 4} %before)
    (i32x4.add (v128.load offset=${offset} %before) ${splat('#1')}))`
  return {
    params: 'rows numbers bits',
    locals: 'before',
    body: eachRow(
      `${set('before', `(i32.sub ${item('%numbers')} #4)`)}
      (i32.store8 (i32.add %bits (i32.shr_u %row #3)) (i16x8.bitmask (i16x8.narrow_i32x4_s ${breaks(0)} ${breaks(16)})))`,
      8,
    ),
  }
})

const findingFirsts = routines(() => ({
  params: 'rows places numbers out',
  body: eachRow(store('%out', '%row', load('%numbers', load('%places')))),
}))

/** The runs of some ascending row numbers, of which there is at least one, if they are long enough to pay. */
export function runsOf(rows: Int32Array, arena: Arena): Runs | undefined {
  const { length } = rows
  const numbers = arena.addressOf(rows)
  const bits = arena.allocate(Uint8Array, bitmapBytes(length + 1))
  markingBreaks()(length, numbers, bits.byteOffset)
  bits[0]! |= 1
  bits[length >>> 3]! |= 1 << (length & 7)
  const places = selectedRows(bits, length + 1, arena)
  const count = places.length - 1
  if (count * MIN_MEAN_RUN > length) return undefined
  const firsts = arena.reserve(count * 4)
  findingFirsts()(count, places.byteOffset, numbers, firsts)
  return { count, length, firsts, places: places.byteOffset }
}

/** Moves whole chunks from `from` to `to` until `end`. The next run overwrites the excess, or it lands in the padding. */
function moveChunks(bytes: number, change = (vector: string) => vector): string {
  const move = (_: unknown, k: number) =>
    `(v128.store offset=${k * 16} %to ${change(`(v128.load offset=${k * 16} %from)`)})`
  return `(loop $chunks ${Array.from({ length: bytes / 16 }, move).join('')} ${increase('from', `#${bytes}`)}
    (br_if $chunks (i32.lt_u (local.tee $to (i32.add %to #${bytes})) %end)))`
}

/** Runs `body` for each run, with its `first` row and the `place` and `next` that bound it in the result. */
const eachRun = (body: string): string =>
  eachRow(`${set('first', load('%firsts'))} ${set('place', '%next')}
    ${set('next', `(i32.load offset=4 ${item('%places')})`)} ${body}`)
const RUN_LOCALS = 'first place next from to end'

const aim = (source: string, target: string, bytes: number): string => `${set('from', item(source, '%first', bytes))}
  ${set('to', item(target, '%place', bytes))} ${set('end', item(target, '%next', bytes))}`

const movingValues = routines((bytes: number) => ({
  params: 'rows firsts places values out',
  locals: RUN_LOCALS,
  body: eachRun(aim('%values', '%out', bytes) + moveChunks(Math.min(bytes * 16, SCRATCH_PADDING))),
}))

/** A word holds this many bits however they lie in their bytes. */
const BITS_AT_ONCE = 56
const movingBits = routines(() => {
  const byte = (bitmap: string, bit: string) => `(i32.add ${bitmap} (i32.shr_u ${bit} #3))`
  const shift = (bit: string) => `(i64.extend_i32_u (i32.and ${bit} #7))`
  const earlier = `(i32.and (i32.load8_u %to) (i32.sub (i32.shl #1 (i32.and %place #7)) #1))`
  return {
    params: 'rows firsts places bits out',
    locals: RUN_LOCALS,
    body: eachRun(`(loop $words ${set('to', byte('%out', '%place'))}
      (i64.store %to (i64.or (i64.extend_i32_u ${earlier})
        (i64.shl (i64.shr_u (i64.load ${byte('%bits', '%first')}) ${shift('%first')}) ${shift('%place')})))
      ${increase('first', `#${BITS_AT_ONCE}`)} ${increase('place', `#${BITS_AT_ONCE}`)}
      (br_if $words (i32.lt_u %place %next)))`),
  }
})

const movingStrings = routines(() => ({
  params: 'rows firsts places offsets data outOffsets out',
  locals: `${RUN_LOCALS} start size total shift:v128`,
  body: `${eachRun(`${set('start', load('%offsets', '%first'))}
    ${set('size', `(i32.sub ${load('%offsets', '(i32.add %first (i32.sub %next %place))')} %start)`)}
    ${set('shift', splat('(i32.sub %total %start)'))}
    ${aim('%offsets', '%outOffsets', 4)} ${moveChunks(64, (vector) => `(i32x4.add %shift ${vector})`)}
    ${set('from', '(i32.add %data %start)')} ${set('to', '(i32.add %out %total)')} ${set('end', '(i32.add %to %size)')}
    ${moveChunks(96)} ${increase('total', '%size')}`)}
    ${store('%outOffsets', '%next', '%total')}
    (return %total)`,
}))

export function valuesInRuns({ count, firsts, places }: Runs, values: Values, bytes: number, out: Values): void {
  movingValues(bytes)(count, firsts, places, staging.addressOf(values), out.byteOffset)
}

export function bitsInRuns({ count, firsts, places }: Runs, bits: Uint8Array, out: Uint8Array): void {
  movingBits()(count, firsts, places, staging.addressOf(bits), out.byteOffset)
}

export function bytesInRuns(runs: Runs, column: BytesColumn, validity: Uint8Array | undefined, arena: Arena) {
  const [first, last] = [column.offsets[0]!, column.offsets[column.length]!]
  const [offsets, data] = [arena.allocate(Int32Array, runs.length + 1), arena.allocate(Uint8Array, last - first)]
  const source = [staging.addressOf(column.offsets), staging.addressOf(column.data.subarray(first, last)) - first]
  const total = movingStrings()(runs.count, runs.firsts, runs.places, ...source, offsets.byteOffset, data.byteOffset)
  return bytesColumn(column.type, offsets, data.subarray(0, total), validity)
}
