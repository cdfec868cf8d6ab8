import { type Column, fixedColumn, viewAs } from '../../../core/column.js'
import { type Call, constantText } from '../../../core/expr.js'
import { WHITE_SPACE } from '../../../core/string-functions.js'
import { types } from '../../../core/types.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { selectedRows } from '../selection.js'
import { charCounts, sliceChars } from './chars.js'
import { textReader } from './js-text.js'
import { hasAffix } from './parts.js'
import { joinSpans, type Placed, placeSpans } from './pieces.js'
import { countsOf, flat, isAllAscii, isContinuation, skipChars, spansOf } from './spans.js'

function slice([column, from, counts]: readonly Column[], { arena }: ColumnContext): Column {
  const [firsts, sizes] = [countsOf(from!, arena), counts && countsOf(counts, arena)]
  return joinSpans([sliceChars(placeSpans(column!, arena), firsts, sizes, arena)], arena)
}

/** Makes a column of one part of each row that is not null. `cut` moves the row's bounds in `kept`. */
function narrowed(
  column: Column,
  { length, arena, validity }: ColumnContext,
  cut: (kept: Placed, row: number) => void,
): Column {
  const text = placeSpans(column, arena)
  const kept = { ...text, starts: arena.allocate(Int32Array, length), ends: arena.allocate(Int32Array, length) }
  arena.copyInto(kept.starts, text.starts)
  arena.copyInto(kept.ends, text.ends.subarray(0, length))
  const rows = validity && selectedRows(validity, length, arena)
  for (let i = 0, count = rows?.length ?? length; i < count; i++) cut(kept, rows ? rows[i]! : i)
  return joinSpans([kept], arena)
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
    columns([column, chars], context) {
      const read = constant === undefined ? textReader(flat(chars!, context.arena)) : undefined
      return narrowed(column!, context, ({ data, starts, ends }, row) => {
        if (read && read(row) !== set.chars) set = new CharSet(read(row))
        if (front) starts[row] = set.skip(data, starts[row]!, ends[row]!)
        if (back) ends[row] = set.skipBack(data, starts[row]!, ends[row]!)
      })
    },
  }
}

function stripAffix([column, parts]: readonly Column[], context: ColumnContext, atEnd: boolean): Column {
  const part = spansOf(parts!, context.arena)
  return narrowed(column!, context, (kept, row) => {
    if (!hasAffix(kept, part, row, atEnd)) return
    const size = part.ends[row]! - part.starts[row]!
    if (atEnd) kept.ends[row]! -= size
    else kept.starts[row]! += size
  })
}

function lengths(column: Column, { length, arena }: ColumnContext, inBytes: boolean): Column {
  const { starts, ends } = spansOf(column, arena)
  const plain = inBytes || (column.layout === 'bytes' && isAllAscii(column))
  const chars = plain ? undefined : charCounts(placeSpans(column, arena), arena)
  const values = arena.allocate(BigInt64Array, length)
  const words = viewAs(Int32Array, values)
  for (let row = 0; row < length; row++) {
    words[row * 2] = chars ? chars[row]! : ends[row]! - starts[row]!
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
