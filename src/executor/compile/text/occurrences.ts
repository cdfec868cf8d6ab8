import { type BytesColumn, bytesColumn, type Column, listColumn } from '../../../core/column.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import { entriesOf } from '../functions/rows.js'
import type { ColumnContext } from '../lowering.js'
import { Pieces, type Placed, placeSpans } from './pieces.js'
import { dataAddress, searchRoutines } from './search.js'
import { countChars, countRows, flat, hasOneEntry, skipChars, usedBytes } from './spans.js'

const NOWHERE = 0x7fff_ffff

/** Finds literal parts in text. The places asked about must not go back. */
export class Finder {
  readonly text: Placed
  private readonly part: Placed
  private readonly find = searchRoutines().find
  /** Where all rows have one part, it is sought up to here at once, and the next place is remembered. */
  private readonly limit: number
  private ahead = -1

  constructor(column: Column, parts: Column, arena: Arena) {
    this.text = placeSpans(flat(column, arena), arena)
    this.part = placeSpans(parts, arena)
    this.limit = hasOneEntry(parts) ? (this.text.ends.at(-1) ?? -1) : -1
  }

  size(row: number): number {
    return this.part.ends[row]! - this.part.starts[row]!
  }

  /** The place of the row's first occurrence, or -1. */
  first(row: number): number {
    return this.from(row, this.text.starts[row]!)
  }

  /** The place of the occurrence after the one at `at`, or -1. The empty part is between all characters. */
  next(row: number, at: number): number {
    const size = this.size(row)
    if (size > 0) return this.from(row, at + size)
    const end = this.text.ends[row]!
    return at < end ? skipChars(this.text.data, at, end, 1) : -1
  }

  private from(row: number, start: number): number {
    const size = this.size(row)
    if (size === 0) return start
    const end = this.text.ends[row]!
    if (this.ahead < start || this.limit < 0) {
      const { base } = this.text
      const needle = this.part.base + this.part.starts[row]!
      const found = this.find(base + start, base + Math.max(end, this.limit), needle, size)
      this.ahead = found < 0 ? NOWHERE : found - base
    }
    return this.ahead <= end - size ? this.ahead : -1
  }
}

export function findPart([column, parts]: readonly Column[], context: ColumnContext): Column {
  const finder = new Finder(column!, parts!, context.arena)
  const { data, starts } = finder.text
  return countRows(context, (row) => {
    const at = finder.first(row)
    return at < 0 ? -1 : countChars(data, starts[row]!, at)
  })
}

export function countParts([column, parts]: readonly Column[], context: ColumnContext): Column {
  const finder = new Finder(column!, parts!, context.arena)
  return countRows(context, (row) => {
    let count = 0
    for (let at = finder.first(row); at >= 0; at = finder.next(row, at)) count++
    return count
  })
}

export function replaceParts(args: readonly Column[], { length, arena }: ColumnContext, all: boolean): Column {
  const [finder, value] = [new Finder(args[0]!, args[1]!, arena), placeSpans(args[2]!, arena)]
  const { base, starts, ends } = finder.text
  const out = new Pieces(arena, length, 3)
  for (let row = 0; row < length; row++) {
    let start = starts[row]!
    for (let at = finder.first(row); at >= 0; at = all ? finder.next(row, at) : -1) {
      out.add(base, start, at)
      out.addRow(value, row)
      start = at + finder.size(row)
    }
    out.add(base, start, ends[row]!)
    out.endRow()
  }
  return out.finish()
}

/** Above this, room for as many items as there might be is too much to ask. */
const MAX_BYTES_AT_ONCE = 1 << 23

function splitAtOnce(text: BytesColumn, part: Uint8Array, arena: Arena): Column {
  const { length } = text
  const bytes = usedBytes(text).length
  const [data, lists] = [arena.allocate(Uint8Array, bytes), arena.allocate(Int32Array, length + 1)]
  const ends = arena.allocate(Int32Array, Math.floor(bytes / part.length) + length + 1)
  lists[0] = ends[0] = 0
  const [offsets, base, needle] = [arena.addressOf(text.offsets), dataAddress(text, arena), arena.addressOf(part)]
  searchRoutines().split(offsets, base, length, needle, part.length, data.byteOffset, ends.byteOffset, lists.byteOffset)
  const count = lists[length]!
  const items = bytesColumn(types.string, ends.subarray(0, count + 1), data.subarray(0, ends[count]!))
  return listColumn(types.list(types.string), lists, items)
}

export function split([column, parts]: readonly Column[], { length, arena }: ColumnContext): Column {
  const text = flat(column!, arena)
  const only = hasOneEntry(parts!) && usedBytes(entriesOf(parts!).entries)
  if (only && only.length > 0 && length > 0 && usedBytes(text).length <= MAX_BYTES_AT_ONCE)
    return splitAtOnce(text, only, arena)
  const finder = new Finder(text, parts!, arena)
  const { base, starts, ends } = finder.text
  const [items, offsets] = [new Pieces(arena, length * 3), arena.allocate(Int32Array, length + 1)]
  offsets[0] = 0
  for (let row = 0; row < length; row++) {
    const size = finder.size(row)
    let start = starts[row]!
    for (let at = size > 0 ? finder.first(row) : finder.next(row, start); at >= 0; at = finder.next(row, at)) {
      items.add(base, start, at)
      items.endRow()
      start = at + size
    }
    if (size > 0) {
      items.add(base, start, ends[row]!)
      items.endRow()
    }
    offsets[row + 1] = items.length
  }
  return listColumn(types.list(types.string), offsets, items.finish())
}
