import { type Allocator, heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import { type Batch, type Column, fixedColumn } from '../../core/column.js'
import { types } from '../../core/types.js'
import { bucketRows } from '../buckets.js'
import { dropNulls, indexKeys, KeyFinder, type KeyIndex } from '../hash/grouper.js'
import { allValid } from '../join/build.js'
import { batchOf, forEachMorsel, pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { wholeInput } from '../pipeline/whole-input.js'
import type { Arena } from '../scratch.js'
import { ascending, sortRows } from '../sort/order.js'
import { atOrBefore, coincide, copyPoint, newPoints, type Points, pointsOf } from './points.js'
import { type Reach, reachOf } from './reach.js'
import { type Sequence, Sweep } from './sweep.js'

/** The right side of an as-of or interval join. Key `k` has the places from `starts[k]` up to `starts[k + 1]`. */
export interface Timeline {
  /** Absent without keys, where all rows have key 0. */
  readonly index: KeyIndex | undefined
  readonly starts: Int32Array
  /** The row and the point at each place. Each key's points ascend. */
  readonly rows: Int32Array
  readonly points: Points
  readonly reach: Reach | undefined
  /** Present where it was asked for and the rows are in time order. */
  readonly sequence: Sequence | undefined
}

/** Positions among the columns of one side. */
export interface Coordinates {
  readonly keys: readonly number[]
  readonly point: number
}

export interface TimelineOptions extends Coordinates {
  /** Which of one key's rows at the same point to keep. */
  readonly ties: 'first' | 'last' | 'all'
  /** The position of the column at which intervals end. */
  readonly end: number | undefined
  /** Whether only the latest row at or before a point is wanted, which a sweep can find. */
  readonly sweeps: boolean
}

/** Gives all of its input as one batch, tagged with its {@link Timeline}. */
export function buildTimeline(options: TimelineOptions, { output }: OperatorContext): Operator {
  return wholeInput(output, (batch) => ({ ...batch, tag: timelineOf(batch, options, output) }))
}

export function timelineOf(
  batch: Batch,
  { keys, point, ties, end, sweeps }: TimelineOptions,
  memory: Allocator,
): Timeline {
  const { index, groups, count } =
    keys.length === 0
      ? { index: undefined, groups: new Int32Array(batch.length), count: 1 }
      : indexKeys(pickColumns(batch, keys), memory, batch.length)
  // Rows with a null never match, and go to a bucket after the last key's.
  const valid = allValid(pickColumns(batch, [...keys, point]))
  const buckets = valid ? groups.map((group, row) => (isValid(valid, row) ? group : count)) : groups
  const { starts: bounds, rows } = bucketRows(buckets, count + 1, memory)
  const starts = bounds.subarray(0, count + 1)

  const column = batch.columns[point]!
  const points = newPoints(batch.length, memory)
  const next = starts.slice()
  const sequence = sweeps && keys.length > 0 ? sequenceOf(column, buckets, count + 1, memory) : undefined
  if (sequence) scatter(sequence.points, buckets, next, points)
  else {
    forEachMorsel(batchOf([column]), ({ columns }, start, arena) => {
      scatter(pointsOf(columns[0]!, arena), buckets.subarray(start), next, points)
    })
  }
  if (!sequence && !isAscending(points, starts)) {
    rows.set(sortRows([ascending(fixedColumn(types.int32, buckets)), ascending(column)], batch.length))
    gather(pointsOf(column, heap), rows, points)
  }
  if (ties !== 'all') dropTies(points, rows, starts, ties === 'last')
  const reach = end === undefined ? undefined : reachOf(batch.columns[end]!, rows, memory)
  return { index, starts, rows, points, reach, sequence }
}

function sequenceOf(column: Column, buckets: Int32Array, count: number, memory: Allocator): Sequence | undefined {
  if (column.validity !== undefined) return undefined
  const points = pointsOf(column, memory)
  if (!isAscending(points, Int32Array.of(0, column.length))) return undefined
  const keys = memory.allocate(Int32Array, buckets.length)
  keys.set(buckets)
  return { points, keys, count }
}

function scatter(from: Points, buckets: Int32Array, next: Int32Array, to: Points): void {
  for (let row = 0; row < from.coarse.length; row++) copyPoint(from, row, to, next[buckets[row]!]!++)
}

function gather(from: Points, rows: Int32Array, to: Points): void {
  for (let place = 0; place < to.coarse.length; place++) copyPoint(from, rows[place]!, to, place)
}

function isAscending(points: Points, starts: Int32Array): boolean {
  for (let key = 1; key < starts.length; key++) {
    for (let place = starts[key - 1]! + 1; place < starts[key]!; place++) {
      if (!atOrBefore(points, place - 1, points, place)) return false
    }
  }
  return true
}

function dropTies(points: Points, rows: Int32Array, starts: Int32Array, keepLast: boolean): void {
  for (let key = 1, place = 0, kept = 0; key < starts.length; key++) {
    for (const first = kept; place < starts[key]!; place++) {
      const isTie = kept > first && coincide(points, kept - 1, points, place)
      if (!isTie) copyPoint(points, place, points, kept++)
      if (!isTie || keepLast) rows[kept - 1] = rows[place]!
    }
    starts[key] = kept
  }
}

/** Where some left rows fall on a timeline. */
export interface Located {
  readonly points: Points
  /** Each row's key, or -1 where it can match nothing. */
  readonly keys: Int32Array
  /** For each row with a key, the first place after its point. A timeline with a sequence may leave these out. */
  readonly places: Int32Array
  /** The right row at the place before that, or -1. */
  readonly rowsBefore: Int32Array
}

/** Each search starts where the last one for its key ended, so rows in time order take constant time each. */
export function locator(
  timeline: Timeline,
  { keys, point }: Coordinates,
): { locate: (batch: Batch, memory: Arena) => Located; close: () => void } {
  const finder = timeline.index && new KeyFinder(timeline.index)
  const cursors = newCursors(timeline)
  const sweep = timeline.sequence && new Sweep(timeline.sequence)
  const locate = (batch: Batch, memory: Arena) => {
    const located = {
      points: pointsOf(batch.columns[point]!, memory),
      keys: finder?.find(pickColumns(batch, keys), memory) ?? memory.allocate(Int32Array, batch.length).fill(0),
      places: memory.allocate(Int32Array, batch.length),
      rowsBefore: memory.allocate(Int32Array, batch.length),
    }
    dropNulls(allValid(pickColumns(batch, [...keys, point])), located.keys, memory)
    if (!sweep?.match(located.points, located.keys, located.rowsBefore)) seekAll(timeline, cursors, located)
    return located
  }
  return { locate, close: () => finder?.close() }
}

/** What the last search for each key found, packed so closely that most rows need not touch the timeline. */
interface Cursors {
  /** For each key, the coarse points on both sides of its place. NaN until its first search. */
  readonly bounds: Float64Array
  /** For each key, its place and the row before that. */
  readonly found: Int32Array
}

function newCursors({ starts }: Timeline): Cursors {
  const found = new Int32Array(starts.length * 2)
  for (let key = 0; key < starts.length; key++) found[key * 2] = starts[key]!
  return { bounds: new Float64Array(starts.length * 2).fill(Number.NaN), found }
}

function seekAll(timeline: Timeline, cursors: Cursors, { points, keys, places, rowsBefore }: Located): void {
  const { bounds, found } = cursors
  const { coarse } = points
  for (let row = 0; row < keys.length; row++) {
    const key = keys[row]!
    if (key < 0) {
      rowsBefore[row] = -1
      continue
    }
    const point = coarse[row]!
    if (!(point > bounds[key * 2]! && point < bounds[key * 2 + 1]!)) seek(timeline, cursors, key, points, row)
    places[row] = found[key * 2]!
    rowsBefore[row] = found[key * 2 + 1]!
  }
}

function seek(
  { starts, rows, points: line }: Timeline,
  { bounds, found }: Cursors,
  key: number,
  points: Points,
  row: number,
): void {
  const first = starts[key]!
  const end = starts[key + 1]!
  let place = found[key * 2]!
  if (place < end && atOrBefore(line, place, points, row)) {
    place++
    if (place < end && atOrBefore(line, place, points, row)) place = gallop(line, place + 1, end, points, row)
  } else if (place > first && !atOrBefore(line, place - 1, points, row)) {
    place = bisect(line, first, place - 1, points, row)
  }
  found[key * 2] = place
  found[key * 2 + 1] = place > first ? rows[place - 1]! : -1
  bounds[key * 2] = place > first ? line.coarse[place - 1]! : -Infinity
  bounds[key * 2 + 1] = place < end ? line.coarse[place]! : Infinity
}

/** As {@link bisect}, where the answer is likely to be near `low`. */
function gallop(line: Points, low: number, high: number, points: Points, row: number): number {
  let from = low
  let stride = 1
  for (; from + stride <= high && atOrBefore(line, from + stride - 1, points, row); stride *= 4) from += stride
  return bisect(line, from, Math.min(from + stride - 1, high), points, row)
}

/** The first place from `low` on that is after the row's point, or `high`. */
function bisect(line: Points, low: number, high: number, points: Points, row: number): number {
  let from = low
  for (let to = high; from < to; ) {
    const middle = (from + to) >>> 1
    if (atOrBefore(line, middle, points, row)) from = middle + 1
    else to = middle
  }
  return from
}
