import { rowNumbers } from '../../core/take.js'
import type { Workspace } from './digits.js'

const INSERTION_ROWS = 24
/** Runs that fit the cache get about one bucket for each row. Longer ones get few enough to keep the writes local. */
const CACHED_ROWS = 1 << 18
const CACHED_BITS = 16
const UNCACHED_BITS = 11

const bucketEnds = new Int32Array(1 << CACHED_BITS)

export function newWorkspace(length: number): Workspace {
  const memory = new Int32Array(length * 3)
  return {
    rows: rowNumbers(length),
    words: memory.subarray(0, length),
    spareRows: memory.subarray(length, length * 2),
    spareWords: memory.subarray(length * 2),
  }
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

function countBuckets(words: Int32Array, from: number, to: number, least: number, shift: number): void {
  for (let i = from; i < to; i++) bucketEnds[(words[i]! - least) >>> shift]!++
}

function scatter(space: Workspace, from: number, to: number, least: number, shift: number): void {
  const { rows, words, spareRows, spareWords } = space
  for (let i = from; i < to; i++) {
    const word = words[i]!
    const at = bucketEnds[(word - least) >>> shift]!++
    spareWords[at] = word
    spareRows[at] = rows[i]!
  }
  words.set(spareWords.subarray(from, to), from)
  rows.set(spareRows.subarray(from, to), from)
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
  if (isAscending(words, from, to)) return

  let least = words[from]!
  let greatest = least
  for (let i = from; i < to; i++) {
    const word = words[i]!
    if (word < least) least = word
    if (word > greatest) greatest = word
  }
  const bits = length > CACHED_ROWS ? UNCACHED_BITS : Math.min(CACHED_BITS, 33 - Math.clz32(length))
  const shift = Math.max(0, 32 - Math.clz32(greatest - least) - bits)
  const buckets = ((greatest - least) >>> shift) + 1
  bucketEnds.fill(0, 0, buckets)
  countBuckets(words, from, to, least, shift)

  const crowded: number[] = []
  let needed = from
  for (let bucket = 0, start = from; bucket < buckets; bucket++) {
    const end = start + bucketEnds[bucket]!
    bucketEnds[bucket] = start
    if (start < limit) {
      needed = end
      if (end - start > INSERTION_ROWS) crowded.push(start, end)
    }
    start = end
  }
  scatter(space, from, to, least, shift)
  if (shift === 0) return

  // No row leaves its bucket, so one insertion sort finishes all the small buckets between two crowded ones.
  let done = from
  for (let i = 0; i < crowded.length; i += 2) {
    insertionSort(space, done, crowded[i]!)
    done = crowded[i + 1]!
    sortByWords(space, crowded[i]!, done, limit)
  }
  insertionSort(space, done, needed)
}
