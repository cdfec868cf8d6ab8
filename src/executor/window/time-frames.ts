import type { Allocator } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import { addMonths, floorDivMod, SECONDS_PER_DAY } from '../../core/calendar.js'
import { type FixedColumn, viewAs } from '../../core/column.js'
import type { Duration } from '../../core/duration.js'
import { type TimeZone, timeZoneOf } from '../../core/time-zone.js'
import { type DataType, TICKS_PER_SECOND } from '../../core/types.js'
import type { TimeFrame } from '../../core/window-functions.js'
import type { Frames } from './frames.js'

const NANOSECONDS_PER_SECOND = 1e9
const SECONDS_PER_HOUR = 3600

/** Times in two exact parts, since a float cannot hold all their ticks. */
interface Instants {
  readonly seconds: Float64Array
  readonly nanoseconds: Int32Array
}

const isAfter = (seconds: number, nanoseconds: number): boolean => seconds * NANOSECONDS_PER_SECOND + nanoseconds > 0

function instantsOf({ type, values, length }: FixedColumn, memory: Allocator): Instants {
  const words = viewAs(Int32Array, values)
  const seconds = memory.allocate(Float64Array, length)
  const nanoseconds = memory.allocate(Int32Array, length)
  const instants = { seconds, nanoseconds }
  if (type.kind !== 'datetime') {
    for (let row = 0; row < length; row++) seconds[row] = words[row]! * SECONDS_PER_DAY
    nanoseconds.fill(0)
    return instants
  }
  const perSecond = Number(TICKS_PER_SECOND[type.unit]) | 0
  const tick = (NANOSECONDS_PER_SECOND / perSecond) | 0
  for (let row = 0; row < length; row++) {
    const low = words[row * 2]!
    // The quotient is nearly right, so the remainder is small, and the low words alone give it exactly.
    let whole = Math.floor((words[row * 2 + 1]! * 2 ** 32 + (low >>> 0)) / perSecond)
    let rest = (low - Math.imul(whole, perSecond)) | 0
    for (; rest < 0; whole--) rest += perSecond
    for (; rest >= perSecond; whole++) rest -= perSecond
    seconds[row] = whole
    nanoseconds[row] = rest * tick
  }
  return instants
}

/** How many seconds a duration's months and days reach back. That rarely changes, so it is kept for an hour of data. */
class CalendarReach {
  #from = 0
  #to = 0
  #seconds = 0

  constructor(
    private readonly window: Duration,
    private readonly zone: TimeZone,
  ) {}

  at(second: number): number {
    if (second < this.#from || second >= this.#to) this.#learn(second)
    return this.#seconds
  }

  #learn(second: number): void {
    const last = second + SECONDS_PER_HOUR - 1
    this.#seconds = this.#measure(second)
    const steady = this.#measure(last) === this.#seconds && this.zone.offsetAt(second) === this.zone.offsetAt(last)
    this.#from = second
    this.#to = (steady ? last : second) + 1
  }

  #measure(second: number): number {
    const wall = this.zone.toWall(second)
    const day = Math.floor(wall / SECONDS_PER_DAY)
    const days = day - addMonths(day, -this.window.months) + this.window.days
    return second - this.zone.toUtc(wall - days * SECONDS_PER_DAY)
  }
}

/** How far back a window reaches. */
interface Reach {
  readonly calendar: CalendarReach | undefined
  readonly seconds: number
  readonly nanoseconds: number
  /** Whether rows at the row's own time count. */
  readonly includesNow: boolean
}

function reachOf({ window, closed }: TimeFrame, type: DataType): Reach {
  const zone = timeZoneOf(type.kind === 'datetime' ? type.timeZone : undefined)
  const [seconds, nanoseconds] = floorDivMod(window.nanoseconds, TICKS_PER_SECOND.ns)
  const isExact = window.months === 0 && (window.days === 0 || zone.name === 'UTC')
  const calendar = isExact ? undefined : new CalendarReach(window, zone)
  return {
    calendar,
    seconds: Number(seconds) + (isExact ? window.days * SECONDS_PER_DAY : 0),
    // One nanosecond further takes in the rows on the edge.
    nanoseconds: (Number(nanoseconds) + Number(closed === 'left' || closed === 'both')) | 0,
    includesNow: closed === 'right' || closed === 'both',
  }
}

function frameRows(
  { seconds, nanoseconds }: Instants,
  first: number,
  last: number,
  reach: Reach,
  frames: Frames,
): void {
  const { calendar } = reach
  const { starts, ends } = frames
  let start = first
  for (let row = first; row < last; ) {
    const second = seconds[row]!
    const nanosecond = nanoseconds[row]!
    let end = row + 1
    while (end < last && nanoseconds[end] === nanosecond && seconds[end] === second) end++

    const edge = second - reach.seconds - (calendar === undefined ? 0 : calendar.at(second))
    const fraction = nanosecond - reach.nanoseconds
    const until = reach.includesNow ? end : row
    while (start < until && !isAfter(seconds[start]! - edge, nanoseconds[start]! - fraction)) start++
    // A month's end or a change of clocks can move the edge back.
    if (calendar !== undefined) {
      while (start > first && isAfter(seconds[start - 1]! - edge, nanoseconds[start - 1]! - fraction)) start--
    }
    for (; row < end; row++) {
      starts[row] = start
      ends[row] = until
    }
  }
}

/**
 * For each row at time `t`, the rows of its partition from `t - window` to `t`. Each partition is in time order, with
 * nulls first. A row without a time has an empty frame and is in no other.
 */
export function timeFrames(times: FixedColumn, partitions: Int32Array, frame: TimeFrame, memory: Allocator): Frames {
  const instants = instantsOf(times, memory)
  const reach = reachOf(frame, times.type)
  const frames = { starts: memory.allocate(Int32Array, times.length), ends: memory.allocate(Int32Array, times.length) }
  for (let partition = 1; partition < partitions.length; partition++) {
    const last = partitions[partition]!
    let first = partitions[partition - 1]!
    for (; first < last && !isValid(times.validity, first); first++) frames.starts[first] = frames.ends[first] = first
    frameRows(instants, first, last, reach, frames)
  }
  return frames
}
