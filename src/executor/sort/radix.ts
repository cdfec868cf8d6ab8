import type { Allocator } from '../../core/allocator.js'
import { getBit } from '../../core/bitmap.js'
import { rowNumbers } from '../../core/take.js'
import { throwIfStopped } from '../threads/stop.js'

/** Rows being sorted, with one 32-bit word of each row's key beside it. */
export interface Workspace {
  readonly rows: Int32Array
  readonly words: Int32Array
  readonly spareRows: Int32Array
  readonly spareWords: Int32Array
}

const INSERTION_ROWS = 24
/** Runs that fit the cache get about one bucket for each row. Longer ones get few enough to keep the writes local. */
const CACHED_ROWS = 1 << 18
const CACHED_BITS = 16
const UNCACHED_BITS = 11
const UNINTERRUPTED_ROWS = 1024

const bucketSpace = new Int32Array(1 << CACHED_BITS)

export function newWorkspace(length: number, memory: Allocator, rows = rowNumbers(length, 0, memory)): Workspace {
  const array = () => memory.allocate(Int32Array, length)
  return { rows, words: array(), spareRows: array(), spareWords: array() }
}

// Each long loop has a function to itself. Code after one would be compiled before it has ever run, and be thrown away.

/** The least word, and the bits of the distance to the greatest. */
export function rangeOfWords(words: Int32Array, from: number, to: number): { least: number; span: number } {
  const range = { least: 0, span: 0 }
  let least = words[from]!
  let greatest = least
  for (let i = from; i < to; i++) {
    const word = words[i]!
    if (i > from && word >= least && word <= greatest) continue
    least = Math.min(least, word)
    greatest = Math.max(greatest, word)
    range.least = least
    range.span = (greatest - least) | 0
  }
  return range
}

function insertionSort({ rows, words }: Workspace, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const word = words[i]!
    if (words[i - 1]! <= word) continue
    const row = rows[i]!
    let at = i
    do {
      words[at] = words[at - 1]!
      rows[at] = rows[at - 1]!
      at--
    } while (at > from && words[at - 1]! > word)
    words[at] = word
    rows[at] = row
  }
}

function isAscending(words: Int32Array, from: number, to: number): boolean {
  for (let i = from + 1; i < to; i++) if (words[i - 1]! > words[i]!) return false
  return true
}

function countBuckets(
  words: Int32Array,
  from: number,
  to: number,
  least: number,
  shift: number,
  bucketEnds: Int32Array,
): void {
  for (let i = from; i < to; i++) bucketEnds[(words[i]! - least) >>> shift]!++
}

function scatter(
  space: Workspace,
  from: number,
  to: number,
  least: number,
  shift: number,
  bucketEnds: Int32Array,
): void {
  const { rows, words, spareRows, spareWords } = space
  for (let i = from; i < to; i++) {
    const word = words[i]!
    const at = bucketEnds[(word - least) >>> shift]!++
    spareWords[at] = word
    spareRows[at] = rows[i]!
  }
}

/** Keeps the rows whose bit is `first` in place, closed up, and sets the others aside. Gives where the kept ones end. */
function setAside({ rows, spareRows }: Workspace, from: number, to: number, bits: Uint8Array, first: number): number {
  let kept = from
  for (let i = from; i < to; i++) {
    const row = rows[i]!
    spareRows[i - kept] = row
    rows[kept] = row
    kept += getBit(bits, row) ^ first ^ 1
  }
  return kept
}

/** Stably moves the rows whose bit is `first` ahead of the others, and gives where those start. */
export function sortByBit(space: Workspace, from: number, to: number, bits: Uint8Array, first: number): number {
  const middle = setAside(space, from, to, bits, first)
  for (let i = middle; i < to; i++) space.rows[i] = space.spareRows[i - middle]!
  return middle
}

/** Turns counts into starts, and lists the start and end of each bucket that is too large for an insertion sort. */
function placeBuckets(counts: Int32Array, buckets: number, from: number): number[] {
  const crowded: number[] = []
  for (let bucket = 0, start = from; bucket < buckets; bucket++) {
    const count = counts[bucket]!
    counts[bucket] = start
    if (count > INSERTION_ROWS) crowded.push(start, start + count)
    start = (start + count) | 0
  }
  return crowded
}

/**
 * Stably sorts rows by their words, most significant bits first, over the range that the words span.
 * Words that belong at `limit` or later may stay out of order, unless they tie with one before it.
 */
export function sortByWords(space: Workspace, from: number, to: number, limit: number): void {
  const { words } = space
  const length = to - from
  if (length <= INSERTION_ROWS) {
    insertionSort(space, from, to)
    return
  }
  if (length > UNINTERRUPTED_ROWS) throwIfStopped()
  if (isAscending(words, from, to)) return

  const { least, span } = rangeOfWords(words, from, to)
  const bits = length > CACHED_ROWS ? UNCACHED_BITS : Math.min(CACHED_BITS, 33 - Math.clz32(length))
  const shift = Math.max(0, 32 - Math.clz32(span) - bits)
  const buckets = (span >>> shift) + 1
  const bucketEnds = bucketSpace.fill(0, 0, buckets)
  countBuckets(words, from, to, least, shift, bucketEnds)

  const crowded = placeBuckets(bucketEnds, buckets, from)
  scatter(space, from, to, least, shift, bucketEnds)
  words.set(space.spareWords.subarray(from, to), from)
  space.rows.set(space.spareRows.subarray(from, to), from)
  if (shift === 0) return

  const needed = limit < to ? bucketEnds[(words[limit - 1]! - least) >>> shift]! : to
  // No row leaves its bucket, so one insertion sort finishes all the small buckets between two crowded ones.
  let done = from
  for (let i = 0; i < crowded.length && crowded[i]! < needed; i += 2) {
    insertionSort(space, done, crowded[i]!)
    done = crowded[i + 1]!
    sortByWords(space, crowded[i]!, done, limit)
  }
  insertionSort(space, done, needed)
}
