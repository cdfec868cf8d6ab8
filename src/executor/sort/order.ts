import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch, Column, Dictionary } from '../../core/column.js'
import { sliceColumn } from '../../core/slice.js'
import { decodeDictionary } from '../../core/take.js'
import { bitDigit, bytesDigit, type Digit, fixedDigits, listDigit, type Run, rankDigit } from './digits.js'
import { newWorkspace, sortByWords, type Workspace } from './radix.js'

interface Direction {
  readonly descending: boolean
  readonly nullsLast: boolean
}

export interface KeyColumn extends Direction {
  readonly column: Column
}

export const ascending = (column: Column): KeyColumn => ({ column, descending: false, nullsLast: false })

/** A key as the position of its column. */
export interface KeyPosition extends Direction {
  readonly position: number
}

export function keyColumns({ columns }: Batch, keys: readonly KeyPosition[]): KeyColumn[] {
  return keys.map(({ position, descending, nullsLast }) => ({ column: columns[position]!, descending, nullsLast }))
}

/** The keys of a batch that holds nothing but their columns. */
export const inOwnPositions = (keys: readonly KeyPosition[]): KeyPosition[] =>
  keys.map((key, position) => ({ ...key, position }))

/** A dictionary with more entries for each row than this costs more to rank than the rows do to sort. */
const MAX_ENTRIES_PER_ROW = 32
const MAX_CACHED_DICTIONARIES = 16
const dictionaryRanks = new Map<string, WeakRef<Int32Array>>()

function ranksOfDictionary({ id, entries }: Dictionary): Int32Array {
  const ranks = dictionaryRanks.get(id)?.deref() ?? denseRanks(entries)
  dictionaryRanks.delete(id)
  dictionaryRanks.set(id, new WeakRef(ranks))
  if (dictionaryRanks.size > MAX_CACHED_DICTIONARIES) dictionaryRanks.delete(dictionaryRanks.keys().next().value!)
  return ranks
}

/** Numbers the distinct values in ascending order. */
export function denseRanks(column: Column): Int32Array {
  const { length } = column
  const { rows, tied } = sortWithTies([ascending(column)], length, heap)
  const ranks = new Int32Array(length)
  for (let i = 0, rank = -1; i < length; i++) {
    rank += 1 - tied[i]!
    ranks[rows[i]!] = rank
  }
  return ranks
}

function valueDigits(column: Column, descending: boolean): Digit[] {
  const flip = descending ? -1 : 0
  switch (column.layout) {
    case 'fixed':
      return fixedDigits(column, flip)
    case 'bits':
      return [bitDigit(column.bits, flip)]
    case 'bytes':
      return [bytesDigit(column, flip)]
    case 'dictionary':
      return column.dictionary.entries.length > column.length * MAX_ENTRIES_PER_ROW
        ? valueDigits(decodeDictionary(column), descending)
        : [rankDigit(column.indices, ranksOfDictionary(column.dictionary), flip)]
    case 'list': {
      const items = sliceColumn(column.items, column.offsets[0]!, column.offsets[column.length]!)
      return [listDigit(column, denseRanks(items), flip)]
    }
    case 'struct':
      // Inside a value, null is the least.
      return column.children.flatMap((child) => digitsOf({ column: child, descending, nullsLast: descending }))
  }
}

export function digitsOf({ column, descending, nullsLast }: KeyColumn): Digit[] {
  const digits = valueDigits(column, descending)
  if (column.validity === undefined) return digits
  const flip = nullsLast ? -1 : 0
  return [bitDigit(column.validity, flip, (word) => (word === flip ? digits.length + 1 : 1)), ...digits]
}

/** The run of rows that tie on `word` within `run`. */
export function narrowRun(digits: readonly Digit[], run: Run, word: number, from: number, to: number): Run {
  const step = digits[run.digit]!.step(word)
  return { from, to, digit: run.digit + step, depth: step === 0 ? run.depth + 1 : 0 }
}

/** Marks in `tied` each position whose row equals the one before. */
function sortDigits(digits: readonly Digit[], space: Workspace, limit: number, tied?: Uint8Array): Int32Array {
  const { words } = space
  const { length } = words
  const pending: Run[] = length > 1 && digits.length > 0 ? [{ from: 0, to: length, digit: 0, depth: 0 }] : []
  if (digits.length === 0) tied?.fill(1, 1)
  for (let run = pending.pop(); run !== undefined; run = pending.pop()) {
    digits[run.digit]!.load(space, run)
    const { to } = run
    sortByWords(space, run.from, to, limit)
    for (let start = run.from, end = start; start < to && start < limit; start = end) {
      const word = words[end++]!
      while (end < to && words[end] === word) end++
      if (end - start === 1) continue
      const ties = narrowRun(digits, run, word, start, end)
      if (ties.digit < digits.length) pending.push(ties)
      else tied?.fill(1, start + 1, end)
    }
  }
  return space.rows
}

/** The first `limit` rows in the order of the keys. Rows that tie keep their order. */
export function sortRows(
  keys: readonly KeyColumn[],
  length: number,
  limit = length,
  memory: Allocator = heap,
): Int32Array {
  const kept = Math.min(limit, length)
  return sortDigits(keys.flatMap(digitsOf), newWorkspace(length, memory), kept).subarray(0, kept)
}

/** All the rows in order, and a 1 at each position whose row equals the one before. */
export function sortWithTies(
  keys: readonly KeyColumn[],
  length: number,
  memory: Allocator,
): { rows: Int32Array; tied: Uint8Array } {
  const tied = memory.allocate(Uint8Array, length).fill(0)
  return { rows: sortDigits(keys.flatMap(digitsOf), newWorkspace(length, memory), length, tied), tied }
}

/** Where each row went. Rows are numbered from `first`. */
export function invert(rows: Int32Array, first: number, memory: Allocator): Int32Array {
  const places = memory.allocate(Int32Array, rows.length)
  for (let i = 0; i < rows.length; i++) places[(rows[i]! - first) | 0] = i
  return places
}

/** Whether taking these rows gives the first rows as they are. */
export function isIdentity(rows: Int32Array): boolean {
  for (let i = 0; i < rows.length; i++) if (rows[i] !== i) return false
  return true
}
