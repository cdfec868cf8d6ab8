import { type Allocator, heap } from '../../core/allocator.js'
import { take, takeInt32 } from '../../core/take.js'
import { type Buckets, bucketRows } from '../buckets.js'
import { eachRow, increase, item, load, routines, set, store } from '../routine.js'
import type { Arena } from '../scratch.js'
import type { Run } from './digits.js'
import { digitsOf, halveRun, type KeyColumn, leadingPrefix, narrowRun } from './order.js'
import type { Prefix } from './prefix.js'
import { newWorkspace } from './radix.js'

const GUIDE_BITS = 13
const SCRATCH_PASSES = 4

/** How many bounds lie before each cell of their range, which leaves most searches with nothing to do. */
function guideTo(bounds: Int32Array, rows: number, memory: Allocator) {
  const least = bounds[0]!
  const greatest = bounds.at(-1)!
  const bits = Math.min(GUIDE_BITS, 32 - Math.clz32(rows))
  const shift = Math.max(0, 32 - Math.clz32(greatest - least) - bits)
  const guide = memory.allocate(Int32Array, ((greatest - least) >>> shift) + 2).fill(0)
  for (const bound of bounds) guide[((bound - least) >>> shift) + 1]!++
  for (let cell = 1; cell < guide.length; cell++) guide[cell]! += guide[cell - 1]!
  return { least, greatest, shift, guide }
}

/** Replaces each word by twice the number of bounds below it, plus one if it equals a bound. */
function locate(words: Int32Array, from: number, to: number, bounds: Int32Array): void {
  const { least, greatest, shift, guide } = guideTo(bounds, to - from, heap)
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
  const prefix = splitters > 0 ? leadingPrefix(keys, length, memory) : undefined
  const dealt = prefix && splitByPrefix(keys, prefix, splitters, progress, memory as Arena)
  return dealt ?? splitByDigits(keys, length, splitters, progress, memory)
}

/** Where rows go among some splitters that equal them: after this many. */
const placeAmong = (equal: number, progress: number): number => Math.floor(progress * (equal + 1))

/**
 * Replaces each word by the number of bounds below it or, if it equals the next bound, by that bound's `onTie`. Lists
 * the rows of such ties, numbered from `first`, and gives their number.
 */
const locating = routines(() => ({
  params: 'rows words bounds least greatest shift guide onTie first ties',
  locals: 'word low high middle below cell count',
  body: `${eachRow(`${set('word', load('%words'))}
    ${set('cell', '(select %least %word (i32.lt_s %word %least))')}
    ${set('cell', '(select %greatest %cell (i32.gt_s %word %greatest))')}
    ${set('cell', item('%guide', '(i32.shr_u (i32.sub %cell %least) %shift)'))}
    ${set('low', '(i32.load %cell)')} ${set('high', '(i32.load offset=4 %cell)')}
    (if (i32.lt_u %low %high) (then
      ${set('cell', '%high')}
      (loop $search
        ${set('middle', '(i32.shr_u (i32.add %low %high) #1)')}
        ${set('below', `(i32.lt_s ${load('%bounds', '%middle')} %word)`)}
        ${set('low', '(select (i32.add %middle #1) %low %below)')} ${set('high', '(select %high %middle %below)')}
        (br_if $search (i32.lt_u %low %high)))
      (if (i32.and (i32.lt_u %low %cell) (i32.eq ${load('%bounds', '%low')} %word)) (then
        ${set('low', load('%onTie', '%low'))}
        ${store('%ties', '%count', '(i32.add %row %first)')} ${increase('count', '#1')}))))
    ${store('%words', '%row', '%low')}`)}
    (return %count)`,
}))

/** Gives up where the prefix leaves most rows undecided. */
function splitByPrefix(
  keys: readonly KeyColumn[],
  { words, settled }: Prefix,
  splitters: number,
  progress: number,
  arena: Arena,
): Buckets | undefined {
  const [bounds, ranges] = [words.subarray(0, splitters), words.subarray(splitters)]
  const { least, greatest, shift, guide } = guideTo(bounds, ranges.length, arena)
  const onTie = arena.allocate(Int32Array, splitters)
  for (let i = 0, end = 0; i < splitters; i = end) {
    while (end < splitters && bounds[end] === bounds[i]) end++
    onTie[i] = i + placeAmong(end - i, progress)
  }
  const open = arena.allocate(Int32Array, words.length)
  const search = [bounds.byteOffset, least, greatest, shift, guide.byteOffset, onTie.byteOffset]
  const ties = locating()(ranges.length, ranges.byteOffset, ...search, splitters, open.byteOffset + splitters * 4)
  if (ties > 0 && settled < keys.length) {
    if (ties * 2 > ranges.length) return undefined
    for (let i = 0; i < splitters; i++) open[i] = i
    const picked = open.subarray(0, splitters + ties)
    const theirKeys = keys.map((key) => ({ ...key, column: take(key.column, picked, arena) }))
    const { starts, rows } = splitByDigits(theirKeys, picked.length, splitters, progress, arena)
    for (let range = 0; range <= splitters; range++) {
      for (let i = starts[range]!; i < starts[range + 1]!; i++) words[picked[splitters + rows[i]!]!] = range
    }
  }
  const { starts, rows } = bucketRows(ranges, splitters + 1, arena)
  return { starts: starts.slice(), rows }
}

function splitByDigits(
  keys: readonly KeyColumn[],
  length: number,
  splitters: number,
  progress: number,
  memory: Allocator,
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
      const before = from + placeAmong(first - from, progress)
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
