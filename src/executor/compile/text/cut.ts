import { type Column, fixedColumn, viewAs } from '../../../core/column.js'
import { type Call, constantText } from '../../../core/expr.js'
import { WHITE_SPACE } from '../../../core/string-functions.js'
import { types } from '../../../core/types.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { textReader } from './js-text.js'
import { hasAffix } from './parts.js'
import { Pieces, placeSpans } from './pieces.js'
import { dataAddress } from './search.js'
import { countChars, countsOf, flat, isAllAscii, isContinuation, skipChars, spansOf } from './spans.js'

function slice([column, from, counts]: readonly Column[], { length, arena }: ColumnContext): Column {
  const text = flat(column!, arena)
  const { data, offsets } = text
  const [firsts, sizes] = [countsOf(from!, arena), counts && countsOf(counts, arena)]
  const [base, ascii, out] = [dataAddress(text, arena), isAllAscii(text), new Pieces(arena, length)]
  for (let row = 0; row < length; row++) {
    const start = offsets[row]!
    const end = offsets[row + 1]!
    let first = firsts[row]!
    if (first < 0) first += ascii ? end - start : countChars(data, start, end)
    const skipped = Math.max(first, 0)
    const size = sizes === undefined ? end - start : Math.max(sizes[row]! + Math.min(first, 0), 0)
    const at = ascii ? start + Math.min(skipped, end - start) : skipChars(data, start, end, skipped)
    out.add(base, at, ascii ? at + Math.min(size, end - at) : skipChars(data, at, end, size))
    out.endRow()
  }
  return out.finish()
}

/** The bytes of one character as one number. */
function keyOf(data: Uint8Array, start: number, end: number): number {
  let key = 0
  for (let at = start; at < end; at++) key = (key << 8) | data[at]!
  return key
}

class CharSet {
  private readonly ascii = new Uint8Array(0x80)
  private readonly others = new Set<number>()

  constructor(readonly chars: string) {
    for (const char of chars) {
      const bytes = Buffer.from(char)
      if (bytes.length === 1) this.ascii[bytes[0]!] = 1
      else this.others.add(keyOf(bytes, 0, bytes.length))
    }
  }

  /** The place after the leading members. */
  skip(data: Uint8Array, start: number, end: number): number {
    while (start < end) {
      const byte = data[start]!
      const next = byte < 0x80 ? start + 1 : skipChars(data, start, end, 1)
      if (byte < 0x80 ? this.ascii[byte] === 0 : !this.others.has(keyOf(data, start, next))) break
      start = next
    }
    return start
  }

  /** The place before the trailing members. */
  skipBack(data: Uint8Array, start: number, end: number): number {
    while (start < end) {
      let last = end - 1
      const byte = data[last]!
      while (last > start && isContinuation(data[last]!)) last--
      if (byte < 0x80 ? this.ascii[byte] === 0 : !this.others.has(keyOf(data, last, end))) break
      end = last
    }
    return end
  }
}

function strip({ args, options: { side } }: Call<'str.stripChars'>): ColumnLowering {
  const constant = args.length === 1 ? WHITE_SPACE : constantText(args[1])
  let set = new CharSet(constant ?? '')
  const [front, back] = [side !== 'end', side !== 'start']
  return {
    columns([column, chars], { length, arena }) {
      const { data, starts, ends, base } = placeSpans(column!, arena)
      const read = constant === undefined ? textReader(flat(chars!, arena)) : undefined
      const out = new Pieces(arena, length)
      for (let row = 0; row < length; row++) {
        if (read && read(row) !== set.chars) set = new CharSet(read(row))
        const start = front ? set.skip(data, starts[row]!, ends[row]!) : starts[row]!
        out.add(base, start, back ? set.skipBack(data, start, ends[row]!) : ends[row]!)
        out.endRow()
      }
      return out.finish()
    },
  }
}

function stripAffix([column, parts]: readonly Column[], { length, arena }: ColumnContext, atEnd: boolean): Column {
  const [text, part, out] = [placeSpans(column!, arena), spansOf(parts!, arena), new Pieces(arena, length)]
  const { base, starts, ends } = text
  for (let row = 0; row < length; row++) {
    const size = hasAffix(text, part, row, atEnd) ? part.ends[row]! - part.starts[row]! : 0
    out.add(base, starts[row]! + (atEnd ? 0 : size), ends[row]! - (atEnd ? size : 0))
    out.endRow()
  }
  return out.finish()
}

function lengths(column: Column, { length, arena }: ColumnContext, inBytes: boolean): Column {
  const { data, starts, ends } = spansOf(column, arena)
  const plain = inBytes || (column.layout === 'bytes' && isAllAscii(column))
  const values = arena.allocate(BigInt64Array, length)
  const words = viewAs(Int32Array, values)
  for (let row = 0; row < length; row++) {
    words[row * 2] = plain ? ends[row]! - starts[row]! : countChars(data, starts[row]!, ends[row]!)
    words[row * 2 + 1] = 0
  }
  return fixedColumn(types.int64, values)
}

export const cuts: Lowerings<`str.${'slice' | `strip${'Chars' | 'Prefix' | 'Suffix'}` | 'lenChars' | 'lenBytes'}`> = {
  'str.slice': () => ({ columns: slice }),
  'str.stripChars': strip,
  'str.stripPrefix': () => ({ columns: (args, context) => stripAffix(args, context, false) }),
  'str.stripSuffix': () => ({ columns: (args, context) => stripAffix(args, context, true) }),
  'str.lenChars': () => ({ columns: ([column], context) => lengths(column!, context, false) }),
  'str.lenBytes': () => ({ columns: ([column], context) => lengths(column!, context, true) }),
}
