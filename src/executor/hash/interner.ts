import { type Allocator, heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import { type BytesColumn, bytesColumn } from '../../core/column.js'
import { checkOffset, dataViewOf } from '../../core/copy-bytes.js'
import { type DataType, types } from '../../core/types.js'
import { forEachHashed, INLINE_BYTES, LENGTH_BITS } from './hash-strings.js'

/**
 * An interner as plain data. A slot is four words: the id plus one, the hash, and then the bytes themselves where
 * they fit in two words, or else their length and their place in `data`.
 */
export interface InternerState {
  size: number
  slots: Int32Array
  offsets: Int32Array
  data: Uint8Array
}

const homeOf = (hash: number, mask: number): number => ((hash >>> LENGTH_BITS) << 2) & mask
/** Slots beyond this many words are unlikely to be in the cache. */
const CACHED_WORDS = 1 << 16
const MAX_BYTES = 0x7fff_ffff

/** Numbers byte strings by first appearance. */
export class Interner {
  readonly state: InternerState
  readonly #memory: Allocator
  #type: DataType = types.string

  constructor(memory: Allocator = heap, state?: InternerState) {
    this.#memory = memory
    this.state = state ?? {
      size: 0,
      slots: memory.allocate(Int32Array, 64 * 4).fill(0),
      offsets: memory.allocate(Int32Array, 33).fill(0),
      data: memory.allocate(Uint8Array, 256),
    }
  }

  get size(): number {
    return this.state.size
  }

  get bytes(): number {
    return this.state.slots.byteLength + this.state.offsets.byteLength + this.state.data.byteLength
  }

  /** Writes each row's id, adding the strings that are new. A null row gets 0. */
  intern(column: BytesColumn, ids: Int32Array): void {
    this.#type = column.type
    this.#lookUp(column, ids, true)
  }

  /** Writes each row's id, or -1 for a string that was never added. A null row gets 0. */
  find(column: BytesColumn, ids: Int32Array): void {
    this.#lookUp(column, ids, false)
  }

  /** The strings by id, as a view. */
  entries(): BytesColumn {
    const { offsets, data, size } = this.state
    return bytesColumn(this.#type, offsets.subarray(0, size + 1), data.subarray(0, offsets[size]))
  }

  #lookUp(column: BytesColumn, ids: Int32Array, add: boolean): void {
    const { state } = this
    const { offsets } = column
    forEachHashed(column, (start, hashes, heads) => {
      if (add) this.#reserve(hashes.length, offsets[start + hashes.length]! - offsets[start]!)
      if (state.slots.length > CACHED_WORDS) ids[start] = readAhead(state.slots, hashes)
      walk(state, column, start, hashes, heads, ids, add)
    })
  }

  /** Makes room for this many new strings, and for a whole inline string after them. */
  #reserve(rows: number, bytes: number): void {
    const { state } = this
    const used = state.offsets[state.size]!
    const needed = Math.min(used + bytes, MAX_BYTES) + INLINE_BYTES
    if (needed > state.data.length) {
      const data = this.#memory.allocate(Uint8Array, Math.min(needed * 2, MAX_BYTES + INLINE_BYTES))
      data.set(state.data.subarray(0, used))
      state.data = data
    }
    if (state.size + rows < state.offsets.length) return
    const capacity = 2 ** Math.ceil(Math.log2(state.size + rows))
    const slots = this.#memory.allocate(Int32Array, capacity * 8).fill(0)
    const offsets = this.#memory.allocate(Int32Array, capacity + 1)
    moveSlots(state.slots, slots)
    offsets.set(state.offsets)
    state.slots = slots
    state.offsets = offsets
  }
}

/** These loads do not wait for each other, so their cache misses overlap. The result only keeps them from being dropped. */
function readAhead(slots: Int32Array, hashes: Int32Array): number {
  const mask = slots.length - 1
  let seen = 0
  for (let i = 0; i < hashes.length; i++) seen |= slots[homeOf(hashes[i]!, mask)]!
  return seen
}

/** Finds or adds the rows from `firstRow` that have been hashed. */
function walk(
  state: InternerState,
  { offsets, data, validity }: BytesColumn,
  firstRow: number,
  hashes: Int32Array,
  heads: Int32Array,
  ids: Int32Array,
  add: boolean,
): void {
  const { slots, offsets: places } = state
  const view = dataViewOf(data)
  const stored = dataViewOf(state.data)
  const mask = slots.length - 1
  for (let i = 0, row = firstRow; i < hashes.length; i++, row++) {
    if (!isValid(validity, row)) {
      ids[row] = 0
      continue
    }
    const start = offsets[row]!
    const length = offsets[row + 1]! - start
    const inline = length <= INLINE_BYTES
    const hash = hashes[i]!
    const first = inline ? heads[2 * i]! : length
    const second = heads[2 * i + 1]!
    let at = homeOf(hash, mask)
    for (; slots[at] !== 0; at = (at + 4) & mask) {
      if (slots[at + 1] !== hash || slots[at + 2] !== first) continue
      if (inline ? slots[at + 3] === second : sameBytes(view, start, stored, slots[at + 3]!, length)) break
    }
    if (slots[at] === 0 && add) {
      const place = places[state.size++]!
      places[state.size] = checkOffset(place + length)
      if (inline) {
        stored.setInt32(place, first, true)
        stored.setInt32(place + 4, second, true)
      } else if (length > 192) state.data.set(data.subarray(start, start + length), place)
      else copyWords(view, start, stored, place, length)
      slots[at] = state.size
      slots[at + 1] = hash
      slots[at + 2] = first
      slots[at + 3] = inline ? second : place
    }
    ids[row] = slots[at]! - 1
  }
}

function moveSlots(old: Int32Array, slots: Int32Array): void {
  const mask = slots.length - 1
  for (let from = 0; from < old.length; from += 4) {
    if (old[from] === 0) continue
    let at = homeOf(old[from + 1]!, mask)
    while (slots[at] !== 0) at = (at + 4) & mask
    slots[at] = old[from]!
    slots[at + 1] = old[from + 1]!
    slots[at + 2] = old[from + 2]!
    slots[at + 3] = old[from + 3]!
  }
}

/** For ranges of at least four bytes. */
function copyWords(from: DataView, start: number, to: DataView, place: number, length: number): void {
  const last = length - 4
  for (let k = 0; k < last; k += 4) to.setInt32(place + k, from.getInt32(start + k, true), true)
  to.setInt32(place + last, from.getInt32(start + last, true), true)
}

/** For ranges of at least four bytes. */
function sameBytes(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  const last = length - 4
  for (let k = 0; k < last; k += 4) if (a.getInt32(aStart + k, true) !== b.getInt32(bStart + k, true)) return false
  return a.getInt32(aStart + last, true) === b.getInt32(bStart + last, true)
}
