import { isValid } from '../../core/bitmap.js'
import { addMonths, floorDivMod, SECONDS_PER_DAY } from '../../core/calendar.js'
import { type FixedColumn, viewAs } from '../../core/column.js'
import type { Duration } from '../../core/duration.js'
import { type TimeZone, timeZoneOf } from '../../core/time-zone.js'
import { TICKS_PER_SECOND } from '../../core/types.js'
import type { Frames } from './sliding.js'

const NANOSECONDS_PER_SECOND = 1e9
const SECONDS_PER_HOUR = 3600

/** Times in two exact parts, since a float cannot hold all their ticks. */
interface Instants {
  readonly seconds: Float64Array
  readonly nanoseconds: Int32Array
}

function instantsOf({ type, values, length }: FixedColumn): Instants {
  const words = viewAs(Int32Array, values)
  const seconds = new Float64Array(length)
  const nanoseconds = new Int32Array(length)
  if (type.kind !== 'datetime') {
    for (let row = 0; row < length; row++) seconds[row] = words[row]! * SECONDS_PER_DAY
    return { seconds, nanoseconds }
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
  return { seconds, nanoseconds }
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

/**
 * For each row at time `t`, the rows of its partition in `(t - window, t]`. Each partition is in time order, with
 * nulls first. A row without a time has an empty frame and is in no other.
 */
export function timeFrames(times: FixedColumn, partitionStarts: Int32Array, window: Duration): Frames {
  const { type, length, validity } = times
  const { seconds, nanoseconds } = instantsOf(times)
  const zone = timeZoneOf(type.kind === 'datetime' ? type.timeZone : undefined)
  const calendar = window.months === 0 && window.days === 0 ? undefined : new CalendarReach(window, zone)
  const [wholeSeconds, fraction] = floorDivMod(window.nanoseconds, TICKS_PER_SECOND.ns)
  const exactSeconds = Number(wholeSeconds)
  const exactNanoseconds = Number(fraction) | 0
  const starts = new Int32Array(length)
  const ends = new Int32Array(length)

  const frameRows = (first: number, last: number) => {
    let start = first
    for (let row = first; row < last; ) {
      const second = seconds[row]!
      const nanosecond = nanoseconds[row]!
      let end = row + 1
      while (end < last && seconds[end] === second && nanoseconds[end] === nanosecond) end++

      const edge = second - exactSeconds - (calendar === undefined ? 0 : calendar.at(second))
      const edgeNanoseconds = nanosecond - exactNanoseconds
      const isInside = (other: number) =>
        (seconds[other]! - edge) * NANOSECONDS_PER_SECOND + (nanoseconds[other]! - edgeNanoseconds) > 0
      while (start < end && !isInside(start)) start++
      // A month's end or a change of clocks can move the edge back.
      while (calendar !== undefined && start > first && isInside(start - 1)) start--
      for (; row < end; row++) {
        starts[row] = start
        ends[row] = end
      }
    }
  }
  for (let partition = 1; partition < partitionStarts.length; partition++) {
    const last = partitionStarts[partition]!
    let first = partitionStarts[partition - 1]!
    while (first < last && !isValid(validity, first)) first++
    frameRows(first, last)
  }
  return { starts, ends }
}
