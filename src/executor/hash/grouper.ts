import { type Allocator, heap } from '../../core/allocator.js'
import { type Batch, batchByteSize, type Column } from '../../core/column.js'
import { takeBatch } from '../../core/take.js'
import { batchOf, forEachMorsel } from '../morsel.js'
import { KeyCoder, type KeyCoderState } from './key-coder.js'
import { type KeyRange, NO_RANGE, type Packing, packKeys, planPacking, widenRange } from './key-packing.js'
import type { KeyWords } from './key-words.js'
import { directTable, findKeys, hashedTable, insertKeys, type WordTable } from './word-table.js'

const MAX_DIRECT_SLOTS = 1 << 26

/** A table indexed by the key itself beats hashing, unless most of it would stay empty. */
function newTable(packing: Packing, words: number, keys: number, maxDirect: number, memory: Allocator): WordTable {
  return packing.domain <= Math.min(Math.max(maxDirect, 1024), MAX_DIRECT_SLOTS)
    ? directTable(packing.domain, memory)
    : hashedTable(words, keys, memory)
}

/** Numbers the distinct keys of a stream by first appearance. Null is a key like any other. */
export class Grouper {
  /** The distinct keys, in the order of their numbers. */
  readonly keys: Batch[] = []
  readonly #coders: KeyCoder[]
  readonly #maxDirect: number
  #ranges: KeyRange[]
  #index: { packing: Packing; table: WordTable } | undefined
  #keyBytes = 0

  constructor(keyCount: number, expectedRows: number) {
    this.#coders = Array.from({ length: keyCount }, () => new KeyCoder(heap))
    this.#ranges = this.#coders.map(() => NO_RANGE)
    this.#maxDirect = Math.min(expectedRows * 4, 1 << 24)
  }

  get count(): number {
    return this.#index?.table.count ?? 0
  }

  get bytes(): number {
    const table = this.#index?.table
    const indexBytes = table === undefined ? 0 : Math.min(table.slots.byteLength, table.count * 64)
    return this.#coders.reduce((total, coder) => total + coder.bytes, this.#keyBytes + indexBytes)
  }

  /** The number of each row's key, in `working` memory. */
  add(keys: Batch, working: Allocator): Int32Array {
    const encoded = this.#encode(keys, working)
    let packed = this.#index && packKeys(this.#index.packing, encoded, keys.length, working)
    if (packed === undefined || !packed.fits) {
      this.#ranges = this.#ranges.map((range, i) => widenRange(range, encoded[i]!, keys.length, true))
      const packing = planPacking(this.#ranges)
      packed = packKeys(packing, encoded, keys.length, working)
      this.#reindex(packing, packed.words.length)
    }
    const before = this.count
    const { groups, firstRows } = this.#insert(packed.words, working)
    if (this.count > before) {
      const added = takeBatch(keys, firstRows.subarray(0, this.count - before))
      this.keys.push(added)
      this.#keyBytes += batchByteSize(added)
    }
    return groups
  }

  #encode(keys: Batch, working: Allocator): KeyWords[] {
    return keys.columns.map((column, i) => this.#coders[i]!.encode(column, true, working))
  }

  #insert(words: readonly Int32Array[], working: Allocator) {
    const groups = working.allocate(Int32Array, words[0]!.length)
    const firstRows = working.allocate(Int32Array, groups.length)
    insertKeys(this.#index!.table, words, groups, firstRows, heap)
    return { groups, firstRows }
  }

  /** Adding the known keys again, in order, gives them their old numbers. */
  #reindex(packing: Packing, words: number): void {
    this.#index = { packing, table: newTable(packing, words, this.count, this.#maxDirect, heap) }
    for (const known of this.keys) {
      forEachMorsel(known, (keys, _, arena) => {
        this.#insert(packKeys(packing, this.#encode(keys, arena), keys.length, arena).words, arena)
      })
    }
  }
}

/** The distinct keys of whole columns, as plain data that any thread can probe. */
export interface KeyIndex {
  readonly coders: readonly KeyCoderState[]
  readonly packing: Packing
  readonly table: WordTable
}

/** Indexes whole columns. `probes` is how many lookups to expect, which can justify a sparse table. */
export function indexKeys(
  keys: Batch,
  memory: Allocator,
  probes = 0,
): { index: KeyIndex; groups: Int32Array; count: number } {
  const coders = keys.columns.map(() => new KeyCoder(memory))
  const encoded = keys.columns.map((column, i) => coders[i]!.encode(column, true, heap))
  const packing = planPacking(encoded.map((key) => widenRange(NO_RANGE, key, keys.length, false)))
  const wordCount = packing.raw.reduce((total, { key }) => total + encoded[key]!.width, packing.packed.length)
  const maxDirect = Math.max(keys.length * 8, Math.min(probes * 2, 1 << 23))
  const table = newTable(packing, wordCount, probes > 0 ? keys.length : 0, maxDirect, memory)
  const groups = memory.allocate(Int32Array, keys.length)
  forEachMorsel({ length: keys.length, columns: [] }, ({ length }, start, arena) => {
    const part = encoded.map(({ words, width, validity }) => ({
      words: words.subarray(start * width, (start + length) * width),
      width,
      validity: validity?.subarray(start >>> 3),
      below: undefined,
    }))
    const { words } = packKeys(packing, part, length, arena)
    insertKeys(table, words, groups.subarray(start, start + length), arena.allocate(Int32Array, length), memory)
  })
  return { index: { coders: coders.map((coder) => coder.state), packing, table }, groups, count: table.count }
}

/** Makes the function that gives each row's number in the index, or -1. */
export function keyFinder({
  coders: states,
  packing,
  table,
}: KeyIndex): (keys: Batch, working: Allocator) => Int32Array {
  const coders = states.map((state) => new KeyCoder(heap, state))
  return (keys, working) => {
    const encoded = keys.columns.map((column, i) => coders[i]!.encode(column, false, working))
    const groups = working.allocate(Int32Array, keys.length)
    findKeys(table, packKeys(packing, encoded, keys.length, working).words, groups)
    // An index without nulls has no room to tell a null wide key from zero.
    for (const { key, nullable } of packing.raw) if (!nullable) dropNulls(encoded[key]!.validity, groups)
    return groups
  }
}

/** Sets the number of each null row to -1. */
export function dropNulls(validity: Uint8Array | undefined, groups: Int32Array): void {
  if (validity === undefined) return
  for (let row = 0; row < groups.length; row++) groups[row]! |= ((validity[row >>> 3]! >>> (row & 7)) & 1) - 1
}

/** Numbers the rows of whole columns by the first appearance of their key. */
export function groupRows(keys: readonly Column[], length: number): { groups: Int32Array; count: number } {
  if (keys.length === 0) return { groups: new Int32Array(length), count: Math.min(length, 1) }
  return indexKeys(batchOf(keys), heap)
}
