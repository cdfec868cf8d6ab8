import { type Allocator, heap } from '../../core/allocator.js'
import { type Batch, type Column, type Dictionary, type DictionaryColumn, fixedColumn } from '../../core/column.js'
import { sliceColumn } from '../../core/slice.js'
import { decodeDictionary, takeInt32 } from '../../core/take.js'
import { isWideDecimal, types } from '../../core/types.js'
import { Arena } from '../scratch.js'
import { bitDigit, bytesDigit, type Digit, fixedDigits, listDigit, nextDigit, type Run, rankDigit } from './digits.js'
import { type NumberKey, type Prefix, prefixOf } from './prefix.js'
import { newWorkspace, sortByBit, sortByWords, type Workspace } from './radix.js'
import { sortPrefix } from './sort-prefix.js'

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

const isWorthRanking = (column: DictionaryColumn): boolean =>
  column.dictionary.entries.length <= column.length * MAX_ENTRIES_PER_ROW

const isNumberLike = (column: Column): boolean =>
  column.layout === 'dictionary' ? isWorthRanking(column) : column.layout === 'fixed' && !isWideDecimal(column.type)

function* leadingNumbers(keys: readonly KeyColumn[], arena: Arena): Generator<NumberKey> {
  for (const key of keys) {
    const { column } = key
    if (!isNumberLike(column)) return
    if (column.layout === 'dictionary') {
      const ranks = takeInt32(ranksOfDictionary(column.dictionary), column.indices, arena)
      yield { ...key, column: fixedColumn(types.int32, ranks, column.validity) }
    } else yield key as NumberKey
  }
}

const MIN_PREFIXED_ROWS = 512

/** The keys' prefix, where they start with a number and there are enough rows. It only fits in scratch memory. */
export function leadingPrefix(keys: readonly KeyColumn[], length: number, memory: Allocator): Prefix | undefined {
  if (!(memory instanceof Arena) || length < MIN_PREFIXED_ROWS || !keys[0] || !isNumberLike(keys[0].column)) return
  return prefixOf(leadingNumbers(keys, memory), length, memory)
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
      return isWorthRanking(column)
        ? [rankDigit(column.indices, ranksOfDictionary(column.dictionary), flip)]
        : valueDigits(decodeDictionary(column), descending)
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

/** Sorts the rows of one run. Marks in `tied` each position whose row equals the one before. */
function sortRun(digits: readonly Digit[], space: Workspace, whole: Run, limit: number, tied?: Uint8Array): void {
  const { words } = space
  const pending: Run[] = []
  const refine = (ties: Run): void => {
    if (ties.to - ties.from < 2 || ties.from >= limit) return
    if (ties.digit < digits.length) pending.push(ties)
    else if (tied !== undefined) for (let i = ties.from + 1; i < ties.to; i++) tied[i] = 1
  }
  refine(whole)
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
}

/** Sorts by the prefix, and then by the digits of the keys that it leaves open, for the rows that still tie. */
function sortPrefixed(keys: readonly KeyColumn[], prefix: Prefix, arena: Arena): Sorted {
  const { rows, tied } = sortPrefix(prefix, arena)
  const { length } = rows
  let second = prefix.settled === keys.length ? -1 : tied.indexOf(1)
  if (second < 0) return { rows, tied }
  const digits = keys.slice(prefix.settled).flatMap(digitsOf)
  const space = newWorkspace(length, arena, rows)
  for (let to = 0; second >= 0; second = tied.indexOf(1, to)) {
    for (to = second; to < length && tied[to] === 1; to++) tied[to] = 0
    sortRun(digits, space, { from: second - 1, to, digit: 0, depth: 0 }, length, tied)
  }
  return { rows, tied }
}

function sortDigits(keys: readonly KeyColumn[], length: number, limit: number, memory: Allocator, tied?: Uint8Array) {
  const space = newWorkspace(length, memory)
  sortRun(keys.flatMap(digitsOf), space, { from: 0, to: length, digit: 0, depth: 0 }, limit, tied)
  return space.rows
}

/** All the rows in order, and a 1 at each position whose row equals the one before. */
interface Sorted {
  readonly rows: Int32Array
  readonly tied: Uint8Array
}

/** The first `limit` rows in the order of the keys. Rows that tie keep their order. */
export function sortRows(
  keys: readonly KeyColumn[],
  length: number,
  limit = length,
  memory: Allocator = heap,
): Int32Array {
  const kept = Math.min(limit, length)
  // Digits can leave the rows past the limit unsorted.
  const prefix = kept * 2 > length ? leadingPrefix(keys, length, memory) : undefined
  const rows = prefix ? sortPrefixed(keys, prefix, memory as Arena).rows : sortDigits(keys, length, kept, memory)
  return rows.subarray(0, kept)
}

export function sortWithTies(keys: readonly KeyColumn[], length: number, memory: Allocator): Sorted {
  const prefix = leadingPrefix(keys, length, memory)
  if (prefix) return sortPrefixed(keys, prefix, memory as Arena)
  const tied = memory.allocate(Uint8Array, length).fill(0)
  return { rows: sortDigits(keys, length, length, memory, tied), tied }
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
