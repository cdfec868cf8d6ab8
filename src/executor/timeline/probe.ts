import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import type { AsofJoin, IntervalJoin } from '../../core/plan.js'
import { takeAllOrNull, takeBatch } from '../../core/take.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { coincide, exactGap, gap } from './points.js'
import { lastReaching } from './reach.js'
import { type Coordinates, type Located, locator, type Timeline } from './timeline.js'

export interface TimelineProbe extends Coordinates {
  readonly timeline: Timeline
  /** The positions of the left columns to give, and the right columns that follow them. */
  readonly output: readonly number[]
  readonly payload: Batch
}

const beside = (left: Batch, payload: Batch, rows: Int32Array, memory: Allocator): Batch => ({
  length: left.length,
  columns: [...left.columns, ...takeAllOrNull(payload.columns, rows, memory)],
})

const STRATEGIES = { backward: stepBack, forward: stepForward, nearest: stepToNearest }

export function probeAsof(options: TimelineProbe & Pick<AsofJoin, 'strategy' | 'tolerance'>): Operator {
  const { timeline, output, payload, strategy, tolerance } = options
  const { locate, close } = locator(timeline, options)
  function matchesOf(located: Located): Int32Array {
    if (strategy === 'backward' && tolerance === undefined) return located.rowsBefore
    STRATEGIES[strategy](timeline, located)
    if (tolerance !== undefined) dropDistant(timeline, located, tolerance)
    placesToRows(located.places, timeline.rows)
    return located.places
  }
  return {
    close,
    push(batch, arena) {
      const located = locate(batch, arena)
      return [beside(pickColumns(batch, output), payload, matchesOf(located), arena)]
    },
  }
}

// Each strategy moves a row's place to that of its match, or to -1.

function stepBack({ starts }: Timeline, { keys, places }: Located): void {
  for (let row = 0; row < keys.length; row++) {
    const key = keys[row]!
    places[row] = key >= 0 && places[row]! > starts[key]! ? places[row]! - 1 : -1
  }
}

function stepForward({ starts, points: line }: Timeline, { keys, places, points }: Located): void {
  for (let row = 0; row < keys.length; row++) {
    const key = keys[row]!
    const next = places[row]!
    if (key < 0) places[row] = -1
    else if (next > starts[key]! && coincide(line, next - 1, points, row)) places[row] = next - 1
    else if (next === starts[key + 1]) places[row] = -1
  }
}

function stepToNearest({ starts, points: line }: Timeline, { keys, places, points }: Located): void {
  for (let row = 0; row < keys.length; row++) {
    const key = keys[row]!
    const next = places[row]!
    if (key < 0 || starts[key] === starts[key + 1]) places[row] = -1
    else if (next === starts[key + 1]) places[row] = next - 1
    else if (next > starts[key]!) {
      const back = gap(line, next - 1, points, row)
      const ahead = gap(points, row, line, next)
      const mayBeRounded = back === ahead && back > Number.MAX_SAFE_INTEGER
      const isBehind = mayBeRounded
        ? exactGap(line, next - 1, points, row) < exactGap(points, row, line, next)
        : back < ahead
      if (isBehind) places[row] = next - 1
    }
  }
}

function dropDistant({ points: line }: Timeline, { places, points }: Located, tolerance: bigint | number): void {
  const limit = Number(tolerance)
  for (let row = 0; row < places.length; row++) {
    const place = places[row]!
    if (place < 0) continue
    const distance = Math.abs(gap(line, place, points, row))
    if (distance > limit) places[row] = -1
    else if (distance === limit && limit > Number.MAX_SAFE_INTEGER) {
      const exact = exactGap(line, place, points, row)
      if (exact > tolerance || -exact > tolerance) places[row] = -1
    }
  }
}

function placesToRows(places: Int32Array, rows: Int32Array): void {
  for (let i = 0; i < places.length; i++) if (places[i]! >= 0) places[i] = rows[places[i]!]!
}

type IntervalProbe = TimelineProbe & Pick<IntervalJoin, 'how' | 'matches'>

export function probeIntervals(options: IntervalProbe, { morselRows }: OperatorContext): Operator {
  const { timeline, output, payload, how, matches } = options
  const { locate, close } = locator(timeline, options)
  return {
    close,
    *push(batch, arena) {
      const located = locate(batch, arena)
      const left = pickColumns(batch, output)
      const cursor = { row: 0, matched: false }
      // One morsel can match any number of rows, and the arena is not released meanwhile.
      for (let round = 0; cursor.row < batch.length; round++) {
        const memory = round < 8 ? arena : heap
        const leftRows = memory.allocate(Int32Array, morselRows)
        const rightRows = memory.allocate(Int32Array, morselRows)
        const count = pairRows(options, located, cursor, leftRows, rightRows)
        const kept =
          how === 'left' && matches === 'latest' ? left : takeBatch(left, leftRows.subarray(0, count), memory)
        yield beside(kept, payload, rightRows.subarray(0, count), memory)
      }
    },
  }
}

/** Fills both lists with matching rows from the cursor on, as far as they go, and gives their number. */
function pairRows(
  { timeline: { starts, rows, reach }, how, matches }: IntervalProbe,
  { keys, places, points }: Located,
  cursor: { row: number; matched: boolean },
  leftRows: Int32Array,
  rightRows: Int32Array,
): number {
  const [keepsUnmatched, wantsAll] = [how === 'left', matches === 'all']
  let { row, matched } = cursor
  let count = 0
  while (row < keys.length && count < leftRows.length) {
    const key = keys[row]!
    const place = key < 0 ? -1 : lastReaching(reach!, starts[key]!, places[row]!, points, row)
    leftRows[count] = row
    rightRows[count] = place < 0 ? -1 : rows[place]!
    if (place >= 0 || (keepsUnmatched && !matched)) count++
    matched = wantsAll && place >= 0
    if (matched) places[row] = place
    else row++
  }
  cursor.row = row
  cursor.matched = matched
  return count
}
