import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch, Column, Dictionary } from '../../core/column.js'
import { sliceColumn } from '../../core/slice.js'
import { decodeDictionary } from '../../core/take.js'
import { bitDigit, bytesDigit, type Digit, fixedDigits, listDigit, nextDigit, type Run, rankDigit } from './digits.js'
import { newWorkspace, sortByBit, sortByWords, type Workspace } from './radix.js'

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
  return [bitDigit(column.validity, flip, (valid) => (valid === 0 ? digits.length + 1 : 1)), ...digits]
}

/** The run of rows that tie on `word` within `run`. */
export function narrowRun(digits: readonly Digit[], run: Run, word: number, from: number, to: number): Run {
  const step = digits[run.digit]!.step(word)
  return { from, to, digit: run.digit + step, depth: step === 0 ? run.depth + 1 : 0 }
}

/** The first position whose word equals the next, or `to`. */
function nextTie(words: Int32Array, from: number, to: number): number {
  for (let i = from + 1; i < to; i++) if (words[i] === words[i - 1]) return i - 1
  return to
}

/** Sorts a run whose digit is a bit, and gives its two parts. */
export function halveRun(digits: readonly Digit[], space: Workspace, run: Run, bits: Uint8Array, first: number): Run[] {
  const middle = sortByBit(space, run.from, run.to, bits, first)
  return [narrowRun(digits, run, first, run.from, middle), narrowRun(digits, run, first ^ 1, middle, run.to)]
}

/** Marks in `tied` each position whose row equals the one before. */
function sortDigits(digits: readonly Digit[], space: Workspace, limit: number, tied?: Uint8Array): Int32Array {
  const { words } = space
  const { length } = words
  const pending: Run[] = length > 1 && digits.length > 0 ? [{ from: 0, to: length, digit: 0, depth: 0 }] : []
  if (digits.length === 0) tied?.fill(1, 1)
  const refine = (ties: Run): void => {
    if (ties.to - ties.from < 2 || ties.from >= limit) return
    if (ties.digit < digits.length) pending.push(ties)
    else if (tied !== undefined) for (let i = ties.from + 1; i < ties.to; i++) tied[i] = 1
  }
  for (let run = pending.pop(); run !== undefined; run = pending.pop()) {
    const digit = digits[run.digit]!
    if ('bits' in digit) {
      for (const half of halveRun(digits, space, run, digit.bits, digit.first)) refine(half)
      continue
    }
    digit.load(space, run)
    const { to } = run
    sortByWords(space, run.from, to, limit)
    if (tied === undefined && run.digit === digits.length - 1 && digit.step === nextDigit) continue
    for (
      let start = nextTie(words, run.from, to), end = start;
      start < to && start < limit;
      start = nextTie(words, end, to)
    ) {
      const word = words[start]!
      for (end = start + 2; end < to && words[end] === word; ) end++
      refine(narrowRun(digits, run, word, start, end))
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
