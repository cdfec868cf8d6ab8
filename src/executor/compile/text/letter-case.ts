import { isAscii, isUtf8 } from 'node:buffer'
import { BytesBuilder } from '../../../core/bytes-builder.js'
import { type BytesColumn, bytesColumn, type Column } from '../../../core/column.js'
import { types } from '../../../core/types.js'
import { eachRow, increase, load, routines, set } from '../../routine.js'
import { Arena } from '../../scratch.js'
import type { ColumnContext, Lowerings } from '../lowering.js'
import { textReader } from './js-text.js'
import { addressOfBytes } from './search.js'
import { flat, usedBytes, utf8 } from './spans.js'

const flipAscii = routines(() => ({
  params: 'from rows out first',
  locals: 'bytes:v128',
  body: eachRow(
    `${set('bytes', '(v128.load (i32.add %from %row))')}
    (v128.store (i32.add %out %row) (v128.xor %bytes
      (v128.and (i8x16.splat #32) (i8x16.lt_u (i8x16.sub %bytes (i8x16.splat %first)) (i8x16.splat #26)))))`,
    16,
  ),
}))

/** No letter from here on has a case. */
const CASELESS = 0x1ffff
const UNKNOWN = -1

const leadsIn = (offset: number): string =>
  `(i8x16.bitmask (i8x16.ge_u (v128.load offset=${offset} %at) (i8x16.splat #0xc0)))`
const payload = (byte: number): string => `(i32.shl (i32.and (i32.shr_u %bytes #${byte * 8}) #63) #${18 - byte * 6})`

/**
 * Changes the characters beyond ASCII, by a table that holds the bits to flip for each code point. It stops at an
 * unknown one, whose code point it leaves after the table, and gives its address.
 */
const flipOthers = routines(() => ({
  params: 'from end toOut table',
  locals: 'at leads lead bytes size point flips',
  body: `${set('at', '%from')}
    (loop $blocks
      ${set('leads', `(i32.or ${leadsIn(0)} (i32.shl ${leadsIn(16)} #16))`)}
      (if %leads (then (loop $chars
        (if (i32.ge_u (local.tee $lead (i32.add %at (i32.ctz %leads))) %end) (then (return #0)))
        ${set('bytes', '(i32.load %lead)')}
        ${set('size', '(i32.clz (i32.xor (i32.shl %bytes #24) #-1))')}
        ${set(
          'point',
          `(i32.shr_u (i32.or (i32.or (i32.shl (i32.and %bytes (i32.shr_u #127 %size)) #18) ${payload(1)})
            (i32.or ${payload(2)} ${payload(3)})) (i32.mul (i32.sub #4 %size) #6))`,
        )}
        ${set('point', `(select %point #${CASELESS} (i32.lt_u %point #${CASELESS}))`)}
        (if (i32.eq (local.tee $flips ${load('%table', '%point')}) #${UNKNOWN}) (then
          (i32.store offset=${(CASELESS + 1) * 4} %table %point)
          (return %lead)))
        (if %flips (then ${increase('lead', '%toOut')} (i32.store %lead (i32.xor (i32.load %lead) %flips))))
        (br_if $chars (local.tee $leads (i32.and %leads (i32.sub %leads #1)))))))
      (br_if $blocks (i32.lt_u (local.tee $at (i32.add %at #32)) %end)))`,
}))

/** One of the two cases. It learns from JavaScript how each character changes when it first meets it. */
class LetterCase {
  private table: Int32Array | undefined

  constructor(
    private readonly firstToChange: string,
    private readonly convert: (text: string) => string,
  ) {}

  apply(column: Column, { length, arena }: ColumnContext): Column {
    const text = flat(column, arena)
    const source = usedBytes(text)
    const [data, offsets] = [arena.allocate(Uint8Array, source.length), arena.allocate(Int32Array, length + 1)]
    const [from, given] = [addressOfBytes(source, arena), text.offsets]
    const first = given[0]!
    for (let row = 0; row <= length; row++) offsets[row] = given[row]! - first
    flipAscii()(from, source.length, data.byteOffset, this.firstToChange.charCodeAt(0))
    const flipped = bytesColumn(types.string, offsets, data)
    if (isAscii(source)) return flipped
    const left = isUtf8(source) ? this.flipOthers(from, flipped) : Array.from({ length }, (_, row) => row)
    if (left.length === 0) return flipped
    const [read, out] = [textReader(text, left.length), new BytesBuilder(types.string, length, source.length)]
    for (let row = 0, next = 0; row < length; row++) {
      if (row === left[next]) out.appendString(this.convert(read(left[next++]!)))
      else out.appendBytes(data, offsets[row]!, offsets[row + 1]!)
    }
    return out.finish()
  }

  /** Gives the rows that flipping bits cannot change. */
  private flipOthers(from: number, { data, offsets }: BytesColumn): number[] {
    this.table ??= new Arena().allocate(Int32Array, CASELESS + 2).fill(UNKNOWN)
    const [run, left] = [flipOthers(), [] as number[]]
    for (let at = from, row = 0; ; ) {
      at = run(at, from + data.length, data.byteOffset - from, this.table.byteOffset)
      if (at === 0) return left
      const point = this.table[CASELESS + 1]!
      this.table[point] = this.flipsOf(String.fromCodePoint(point))
      if (this.table[point] !== UNKNOWN) continue
      while (from + offsets[row + 1]! <= at) row++
      left.push(row)
      at = from + offsets[++row]!
    }
  }

  /** It stays unknown for a character whose size changes, as that of ß does, or whose place matters, as that of Σ does. */
  private flipsOf(char: string): number {
    const changed = this.convert(char)
    const [before, after] = [utf8(char), utf8(changed)]
    if (before.length !== after.length || !this.convert(`a${char}`).endsWith(changed)) return UNKNOWN
    return before.reduce((flips, byte, i) => flips | ((byte ^ after[i]!) << (i * 8)), 0)
  }
}

const lower = new LetterCase('A', (text) => text.toLowerCase())
const upper = new LetterCase('a', (text) => text.toUpperCase())

export const letterCases: Lowerings<'str.toLowercase' | 'str.toUppercase'> = {
  'str.toLowercase': () => ({ columns: ([column], context) => lower.apply(column!, context) }),
  'str.toUppercase': () => ({ columns: ([column], context) => upper.apply(column!, context) }),
}
