import { type Allocator, heap } from '../../core/allocator.js'
import { takeInt32 } from '../../core/take.js'
import { type Buckets, bucketRows } from '../buckets.js'
import type { Run } from './digits.js'
import { digitsOf, halveRun, type KeyColumn, narrowRun } from './order.js'
import { newWorkspace } from './radix.js'

const GUIDE_BITS = 12
const SCRATCH_PASSES = 4

/** Replaces each word by twice the number of bounds below it, plus one if it equals a bound. */
function locate(words: Int32Array, from: number, to: number, bounds: Int32Array): void {
  const least = bounds[0]!
  const greatest = bounds.at(-1)!
  const bits = Math.min(GUIDE_BITS, 32 - Math.clz32(to - from))
  const shift = Math.max(0, 32 - Math.clz32(greatest - least) - bits)
  // How many bounds lie before each cell of the range, which leaves most searches with nothing to do.
  const guide = new Int32Array(((greatest - least) >>> shift) + 2)
  for (const bound of bounds) guide[((bound - least) >>> shift) + 1]!++
  for (let cell = 1; cell < guide.length; cell++) guide[cell]! += guide[cell - 1]!

  for (let i = from; i < to; i++) {
    const word = words[i]!
    if (word < least || word > greatest) {
      words[i] = word < least ? 0 : bounds.length * 2
      continue
    }
    const cell = (word - least) >>> shift
    let low = guide[cell]!
    for (let high = guide[cell + 1]!; low < high; ) {
      const middle = (low + high) >> 1
      if (bounds[middle]! < word) low = middle + 1
      else high = middle
    }
    words[i] = low * 2 + (bounds[low] === word ? 1 : 0)
  }
}

/**
 * Deals rows into the key ranges between splitters. The keys hold the sorted splitters first and then the rows, which
 * the result numbers from 0. Equal rows keep their order.
 *
 * Rows that equal some splitters may go to any range that those touch. `progress`, from 0 up to 1, says how far into
 * the whole input these rows lie and picks the range, so a frequent key spreads out and the sort stays stable.
 */
export function splitIntoRanges(
  keys: readonly KeyColumn[],
  length: number,
  splitters: number,
  progress: number,
  memory: Allocator = heap,
): Buckets {
  const digits = keys.flatMap(digitsOf)
  const space = newWorkspace(length, memory)
  const { rows, words } = space
  // This is a sort that only refines the runs that hold a splitter. Those always lead their run.
  const pending: Run[] = splitters > 0 ? [{ from: 0, to: length, digit: 0, depth: 0 }] : []
  let passes = 0
  for (let run = pending.pop(); run !== undefined; run = pending.pop()) {
    const { from, to } = run
    let first = from
    while (first < to && rows[first]! < splitters) first++
    if (first === to || first === from) continue
    if (run.digit >= digits.length) {
      const before = from + Math.floor(progress * (first - from + 1))
      const after = rows.slice(before, first)
      rows.copyWithin(before, first, to)
      rows.set(after, to - after.length)
      continue
    }
    const digit = digits[run.digit]!
    if ('bits' in digit) {
      pending.push(...halveRun(digits, space, run, digit.bits, digit.first))
      continue
    }
    digit.load(space, run)
    const bounds = words.slice(from, first)
    locate(words, from, to, bounds)
    // Only the first passes use `memory`, since long keys can take any number of passes.
    const working = passes++ < SCRATCH_PASSES ? memory : heap
    const { starts, rows: order } = bucketRows(words.subarray(from, to), bounds.length * 2 + 1, working)
    // A run of all the rows has not been moved yet.
    rows.set(to - from === length ? order : takeInt32(rows.subarray(from), order, working), from)
    for (const [i, bound] of bounds.entries()) {
      const start = from + starts[i * 2 + 1]!
      const end = from + starts[i * 2 + 2]!
      if (end - start > 1) pending.push(narrowRun(digits, run, bound, start, end))
    }
  }
  const starts = new Int32Array(splitters + 2).fill(length - splitters, -1)
  removeSplitters(rows, splitters, starts)
  return { rows: rows.subarray(0, length - splitters), starts }
}

function removeSplitters(rows: Int32Array, splitters: number, starts: Int32Array): void {
  let kept = 0
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]!
    if (row < splitters) starts[row + 1] = kept
    else rows[kept++] = row - splitters
  }
}
