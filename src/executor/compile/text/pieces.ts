import { type BytesColumn, bytesColumn, type Column } from '../../../core/column.js'
import { checkOffset } from '../../../core/copy-bytes.js'
import { type DataType, types } from '../../../core/types.js'
import { eachRow, increase, load, routines, set, store } from '../../routine.js'
import type { Arena } from '../../scratch.js'
import { entriesOf } from '../functions/rows.js'
import { assemble } from '../simd/assemble.js'
import { dataAddress } from './search.js'
import { flat, type Spans, spansOf } from './spans.js'

/** Spans whose bytes are also in scratch memory, at `base` plus their place. */
export interface Placed extends Spans {
  readonly base: number
}

type Ranges = Omit<Placed, 'data'>

export function placeSpans(column: Column, arena: Arena): Placed {
  const source = entriesOf(column).entries.length > column.length ? flat(column, arena) : column
  const { data, starts, ends } = spansOf(source, arena)
  return { data, starts, ends, base: dataAddress(entriesOf(source).entries, arena) }
}

type Join = (pieces: number, end: number, target: number) => void

/** Copies 32 bytes at a time. The next piece overwrites the excess. */
const JOIN = `
  (func (export "join") (param $piece i32) (param $last i32) (param $out i32) (local $from i32) (local $end i32)
    (loop $pieces
      (local.set $from (i32.load (local.get $piece)))
      (local.set $end (i32.add (local.get $out) (i32.load offset=4 (local.get $piece))))
      (loop $blocks
        (v128.store (local.get $out) (v128.load (local.get $from)))
        (v128.store offset=16 (local.get $out) (v128.load offset=16 (local.get $from)))
        (local.set $from (i32.add (local.get $from) (i32.const 32)))
        (br_if $blocks (i32.lt_u (local.tee $out (i32.add (local.get $out) (i32.const 32))) (local.get $end))))
      (local.set $out (local.get $end))
      (br_if $pieces (i32.lt_u (local.tee $piece (i32.add (local.get $piece) (i32.const 8))) (local.get $last)))))`

let join: Join | undefined

function joined(pieces: number, end: number, bytes: number, arena: Arena): Uint8Array {
  const data = arena.allocate(Uint8Array, bytes)
  join ??= assemble<{ join: Join }>(JOIN).join
  if (bytes > 0) join(pieces, end, data.byteOffset)
  return data
}

function doubled(array: Int32Array, arena: Arena): Int32Array {
  const larger = arena.allocate(Int32Array, array.length * 2)
  larger.set(array)
  return larger
}

/** Builds a string column from ranges of scratch memory. */
export class Pieces {
  length = 0
  private pieces: Int32Array
  private offsets: Int32Array
  private used = 0
  private bytes = 0

  /** `rows` and `perRow` are what to expect; it grows past both. */
  constructor(
    private readonly arena: Arena,
    rows: number,
    perRow = 1,
  ) {
    this.pieces = arena.allocate(Int32Array, rows * perRow * 2 + 2)
    this.offsets = arena.allocate(Int32Array, rows + 2)
    this.offsets[0] = 0
  }

  add(base: number, start: number, end: number): void {
    const { used } = this
    if (used === this.pieces.length) this.pieces = doubled(this.pieces, this.arena)
    this.pieces[used] = base + start
    this.pieces[used + 1] = end - start
    this.used = used + 2
    this.bytes = checkOffset(this.bytes + end - start)
  }

  addRow({ base, starts, ends }: Placed, row: number): void {
    this.add(base, starts[row]!, ends[row]!)
  }

  endRow(): void {
    if (++this.length === this.offsets.length) this.offsets = doubled(this.offsets, this.arena)
    this.offsets[this.length] = this.bytes
  }

  finish(validity?: Uint8Array, type: DataType = types.string): BytesColumn {
    const { byteOffset } = this.pieces
    const data = joined(byteOffset, byteOffset + this.used * 4, this.bytes, this.arena)
    return bytesColumn(type, this.offsets.subarray(0, this.length + 1), data, validity)
  }
}

const measure = routines((perRow: number) => {
  const parts = Array.from({ length: perRow }, (_, i) => i)
  const addPiece = (i: number) => `
    ${set('size', `(i32.sub ${load(`%ends${i}`)} ${load(`%starts${i}`)})`)}
    (i32.store %pieces (i32.add %base${i} ${load(`%starts${i}`)})) (i32.store offset=4 %pieces %size)
    ${increase('pieces', '(select #8 #0 %size)')}
    (if (i32.lt_s (local.tee $total (i32.add %total %size)) #0) (then (return #-1)))`
  return {
    params: `rows pieces offsets ${parts.map((i) => `base${i} starts${i} ends${i}`).join(' ')}`,
    locals: 'size total',
    body: `${eachRow(parts.map(addPiece).join('') + store('%offsets', '(i32.add %row #1)', '%total'))} (return %pieces)`,
  }
})

/** Spans as routines take them. */
export const addressesOf = ({ base, starts, ends }: Ranges, arena: Arena): number[] => [
  base,
  arena.addressOf(starts),
  arena.addressOf(ends),
]

/** The string column whose rows are those of a few parts, one after another. */
export function joinSpans(parts: readonly Ranges[], arena: Arena): BytesColumn {
  const rows = parts[0]!.starts.length
  const [pieces, offsets] = [arena.reserve(rows * parts.length * 8), arena.allocate(Int32Array, rows + 1)]
  offsets[0] = 0
  const last = measure(parts.length)(
    rows,
    pieces,
    offsets.byteOffset,
    ...parts.flatMap((part) => addressesOf(part, arena)),
  )
  return bytesColumn(types.string, offsets, joined(pieces, checkOffset(last >>> 0), offsets[rows]!, arena))
}
