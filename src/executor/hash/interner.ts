import { type Allocator, heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import { type BytesColumn, bytesColumn } from '../../core/column.js'
import { checkOffset, dataViewOf } from '../../core/copy-bytes.js'
import { type DataType, types } from '../../core/types.js'
import { finishHash, hashBytes, mix, wordAt } from './mix.js'

/**
 * An interner as plain data. A slot is four words: the id plus one, the length, and then the bytes themselves where
 * they fit in two words, or else their hash and their place in `data`.
 */
export interface InternerState {
  size: number
  slots: Int32Array
  offsets: Int32Array
  data: Uint8Array
}

const INLINE_BYTES = 8

const hashOfSlot = (length: number, first: number, second: number): number =>
  length > INLINE_BYTES ? first : finishHash(mix(mix(length, first), second))

/** Numbers byte strings by first appearance. */
export class Interner {
  readonly state: InternerState
  readonly #memory: Allocator
  #type: DataType = types.string
  #stored: DataView

  constructor(memory: Allocator = heap, state?: InternerState) {
    this.#memory = memory
    this.state = state ?? {
      size: 0,
      slots: memory.allocate(Int32Array, 64 * 4).fill(0),
      offsets: memory.allocate(Int32Array, 33).fill(0),
      data: memory.allocate(Uint8Array, 256),
    }
    this.#stored = dataViewOf(this.state.data)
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

  #lookUp({ offsets, data, validity, length: rows }: BytesColumn, ids: Int32Array, add: boolean): void {
    const view = dataViewOf(data)
    const size = data.length
    for (let row = 0; row < rows; row++) {
      if (!isValid(validity, row)) {
        ids[row] = 0
        continue
      }
      const start = offsets[row]!
      const end = offsets[row + 1]!
      const length = end - start
      const inline = length <= INLINE_BYTES
      const first = inline ? wordAt(view, size, start, end) : hashBytes(view, size, start, end)
      const second = inline ? wordAt(view, size, start + 4, end) : 0
      const { slots } = this.state
      const mask = slots.length - 1
      let at = (hashOfSlot(length, first, second) << 2) & mask
      for (; slots[at] !== 0; at = (at + 4) & mask) {
        if (slots[at + 2] !== first || slots[at + 1] !== length) continue
        if (inline ? slots[at + 3] === second : sameBytes(view, start, this.#stored, slots[at + 3]!, length)) break
      }
      ids[row] = slots[at] === 0 && add ? this.#add(data, start, length, at, first, second) : slots[at]! - 1
    }
  }

  #add(source: Uint8Array, start: number, length: number, at: number, first: number, second: number): number {
    const { state } = this
    const id = state.size++
    const place = state.offsets[id]!
    if (place + length > state.data.length) this.#growData(checkOffset(place + length))
    const { data, slots } = state
    if (length > 64) data.set(source.subarray(start, start + length), place)
    else for (let k = 0; k < length; k++) data[place + k] = source[start + k]!
    state.offsets[id + 1] = place + length
    slots[at] = id + 1
    slots[at + 1] = length
    slots[at + 2] = first
    slots[at + 3] = length > INLINE_BYTES ? place : second
    if (state.size + 1 === state.offsets.length) this.#growSlots()
    return id
  }

  #growData(needed: number): void {
    const data = this.#memory.allocate(Uint8Array, Math.min(needed * 2, 0x7fff_ffff))
    data.set(this.state.data)
    this.state.data = data
    this.#stored = dataViewOf(data)
  }

  #growSlots(): void {
    const old = this.state.slots
    const slots = this.#memory.allocate(Int32Array, old.length * 2).fill(0)
    const mask = slots.length - 1
    for (let from = 0; from < old.length; from += 4) {
      if (old[from] === 0) continue
      let at = (hashOfSlot(old[from + 1]!, old[from + 2]!, old[from + 3]!) << 2) & mask
      while (slots[at] !== 0) at = (at + 4) & mask
      for (let k = 0; k < 4; k++) slots[at + k] = old[from + k]!
    }
    const offsets = this.#memory.allocate(Int32Array, this.state.size * 2 + 1)
    offsets.set(this.state.offsets)
    this.state.slots = slots
    this.state.offsets = offsets
  }
}

/** For ranges of at least four bytes. */
function sameBytes(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  const last = length - 4
  for (let k = 0; k < last; k += 4) if (a.getInt32(aStart + k, true) !== b.getInt32(bStart + k, true)) return false
  return a.getInt32(aStart + last, true) === b.getInt32(bStart + last, true)
}
