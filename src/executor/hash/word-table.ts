import type { Allocator } from '../../core/allocator.js'
import { finishHash, mix } from './mix.js'

/**
 * Numbers packed keys by first appearance. It is plain data, so threads can probe one table together.
 * A direct table has one word for each possible key: its number plus one. A hashed one has that, then the key.
 */
export interface WordTable {
  /** Words in a slot; 1 for a direct table. */
  readonly stride: number
  slots: Int32Array
  count: number
}

/** Memory from the system is zero already, and stays untouched until it is used. */
const zeroed = (length: number, memory: Allocator): Int32Array =>
  memory.temporary ? memory.allocate(Int32Array, length).fill(0) : memory.allocate(Int32Array, length)

export function directTable(domain: number, memory: Allocator): WordTable {
  return { stride: 1, slots: zeroed(domain, memory), count: 0 }
}

const capacityFor = (keys: number): number => 2 ** Math.ceil(Math.log2(Math.max(keys * 1.5, 64)))

export function hashedTable(words: number, expectedKeys: number, memory: Allocator): WordTable {
  return { stride: words + 1, slots: zeroed(capacityFor(expectedKeys) * (words + 1), memory), count: 0 }
}

/** Writes each row's number to `groups`, and the rows that brought a new key to `firstRows`. */
export function insertKeys(
  table: WordTable,
  words: readonly Int32Array[],
  groups: Int32Array,
  firstRows: Int32Array,
  memory: Allocator,
): void {
  if (table.stride === 1) {
    insertDirect(table, words[0]!, groups, firstRows)
    return
  }
  const capacity = capacityFor(table.count + groups.length)
  if (capacity * table.stride > table.slots.length) rehash(table, capacity, memory)
  hashWords(words, table.slots.length / table.stride - 1, groups)
  walk(table, words, groups, firstRows)
}

/** Writes each row's number to `groups`, or -1. */
export function findKeys(table: WordTable, words: readonly Int32Array[], groups: Int32Array): void {
  if (table.stride === 1) {
    findDirect(table.slots, words[0]!, groups)
    return
  }
  hashWords(words, table.slots.length / table.stride - 1, groups)
  walk(table, words, groups, undefined)
}

function insertDirect(table: WordTable, keys: Int32Array, groups: Int32Array, firstRows: Int32Array): void {
  const { slots, count: before } = table
  let count = before
  for (let row = 0; row < groups.length; row++) {
    const key = keys[row]!
    let number = slots[key]!
    if (number === 0) {
      firstRows[count - before] = row
      number = ++count
      slots[key] = number
    }
    groups[row] = number - 1
  }
  table.count = count
}

function findDirect(slots: Int32Array, keys: Int32Array, groups: Int32Array): void {
  for (let row = 0; row < groups.length; row++) {
    const key = keys[row]!
    const inside = ~(key >> 31)
    groups[row] = (slots[key & inside]! & inside) - 1
  }
}

function hashWords(words: readonly Int32Array[], mask: number, hashes: Int32Array): void {
  hashes.fill(0)
  for (const word of words) for (let row = 0; row < hashes.length; row++) hashes[row] = mix(hashes[row]!, word[row]!)
  for (let row = 0; row < hashes.length; row++) hashes[row] = finishHash(hashes[row]!) & mask
}

const PREFETCH_ROWS = 64
/** Receives the early reads, so that they are not optimised away. */
const touched = new Int32Array(1)

/** Reads slots ahead of the walk. These loads do not wait for each other, so their cache misses overlap. */
function prefetch(slots: Int32Array, stride: number, homes: Int32Array, start: number, end: number): void {
  let sum = 0
  for (let row = start; row < end; row++) sum |= slots[homes[row]! * stride]!
  touched[0] = sum
}

/** Replaces each row's home slot by its key's number. Adds missing keys where `firstRows` is given. */
function walk(table: WordTable, words: readonly Int32Array[], groups: Int32Array, firstRows?: Int32Array): void {
  const { slots, stride, count: before } = table
  const first = words[0]!
  const second = words[1] ?? first
  const secondAt = Math.min(stride - 1, 2)
  const outOfCache = slots.length > 1 << 18
  let count = before
  for (let row = 0; row < groups.length; row++) {
    if (outOfCache && row % PREFETCH_ROWS === 0) {
      prefetch(slots, stride, groups, row, Math.min(row + PREFETCH_ROWS, groups.length))
    }
    let at = groups[row]! * stride
    let number = slots[at]!
    while (number !== 0) {
      const startsAlike = slots[at + 1] === first[row] && slots[at + secondAt] === second[row]
      if (startsAlike && (stride <= 3 || restMatches(slots, at, words, row))) break
      at = at + stride === slots.length ? 0 : at + stride
      number = slots[at]!
    }
    if (number === 0 && firstRows !== undefined) {
      firstRows[count - before] = row
      number = ++count
      slots[at] = number
      slots[at + 1] = first[row]!
      slots[at + secondAt] = second[row]!
      for (let k = 2; k < words.length; k++) slots[at + 1 + k] = words[k]![row]!
    }
    groups[row] = number - 1
  }
  table.count = count
}

function restMatches(slots: Int32Array, at: number, words: readonly Int32Array[], row: number): boolean {
  for (let k = 2; k < words.length; k++) if (slots[at + 1 + k] !== words[k]![row]) return false
  return true
}

function rehash(table: WordTable, capacity: number, memory: Allocator): void {
  const { slots: old, stride } = table
  const slots = zeroed(capacity * stride, memory)
  for (let from = 0; from < old.length; from += stride) {
    if (old[from] === 0) continue
    let hash = 0
    for (let k = 1; k < stride; k++) hash = mix(hash, old[from + k]!)
    let at = (finishHash(hash) & (capacity - 1)) * stride
    while (slots[at] !== 0) at = at + stride === slots.length ? 0 : at + stride
    for (let k = 0; k < stride; k++) slots[at + k] = old[from + k]!
  }
  table.slots = slots
}
