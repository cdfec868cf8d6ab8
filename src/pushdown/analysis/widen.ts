import { addMonths, floorDivMod, SECONDS_PER_DAY } from '../../core/calendar.js'
import { type Duration, NANOSECONDS_PER_DAY } from '../../core/duration.js'
import { type TimeZone, timeZoneOf } from '../../core/time-zone.js'
import { type DataType, TICKS_PER_SECOND, zoneOf } from '../../core/types.js'
import { type Bound, including, type ValueSet, valueSet } from './value-set.js'

/** Back in time from a lower bound, or forward from an upper one. */
type Outward = -1 | 1

const NANOSECONDS_PER_SECOND = TICKS_PER_SECOND.ns

export interface Reach {
  readonly lookback: Duration | undefined
  readonly lookahead: Duration | undefined
}

const tickOf = (type: DataType): bigint =>
  type.kind === 'datetime' ? NANOSECONDS_PER_SECOND / TICKS_PER_SECOND[type.unit] : NANOSECONDS_PER_DAY

/**
 * The dates or datetimes of `type` that lie within reach of a set of dates or datetimes. A date stands for its whole
 * day, and whatever has to be rounded is rounded outward.
 */
export function widen(set: ValueSet, type: DataType, { lookback, lookahead }: Reach): ValueSet {
  const zone = timeZoneOf(zoneOf(type))
  const move = (bound: Bound | undefined, duration: Duration | undefined, outward: Outward) => {
    if (!bound) return undefined
    const tick = tickOf(set.type)
    const edge = (bound.value as bigint) * tick + (outward > 0 ? tick - 1n : 0n)
    const start = onClockOf(type, set.type, edge, outward)
    return including(floorDivMod(duration ? shift(start, duration, zone, outward) : start, tickOf(type))[0])
  }
  const intervals = set.intervals.map(({ low, high }) => ({
    low: move(low, lookback, -1),
    high: move(high, lookahead, 1),
  }))
  return valueSet(type, intervals, set.hasNull)
}

const secondOf = (time: bigint): number => Number(floorDivMod(time, NANOSECONDS_PER_SECOND)[0])
const nanosecondsIn = (seconds: number): bigint => BigInt(seconds) * NANOSECONDS_PER_SECOND

/** Where only one of two types has a zone, the other is a reading of that zone's clock. */
function onClockOf(to: DataType, from: DataType, time: bigint, outward: Outward): bigint {
  const [source, target] = [zoneOf(from), zoneOf(to)]
  if ((source === undefined) === (target === undefined)) return time
  const zone = timeZoneOf(source ?? target)
  return (source ? outerWall : outerInstant)(zone, time, outward)
}

const outermost = (values: readonly number[], outward: Outward): number =>
  outward > 0 ? Math.max(...values) : Math.min(...values)

/** The outermost reading among the instants inside a bound. Where clocks go back, that is not the bound's own. */
function outerWall(zone: TimeZone, time: bigint, outward: Outward): bigint {
  const utc = secondOf(time)
  let outer = utc
  let inner = outermost(zone.instantsOf(zone.toWall(utc)), outward > 0 ? -1 : 1)
  if (inner === outer) return time + nanosecondsIn(zone.offsetAt(utc))
  while (Math.abs(inner - outer) > 1) {
    const middle = Math.floor((inner + outer) / 2)
    if (zone.offsetAt(middle) === zone.offsetAt(utc)) outer = middle
    else inner = middle
  }
  return nanosecondsIn(zone.toWall(inner)) + (outward > 0 ? NANOSECONDS_PER_SECOND - 1n : 0n)
}

function outerInstant(zone: TimeZone, reading: bigint, outward: Outward): bigint {
  const wall = secondOf(reading)
  const instants = zone.instantsOf(wall)
  const skipped = [-SECONDS_PER_DAY, SECONDS_PER_DAY].map((day) => wall - zone.offsetAt(wall + day))
  return reading + nanosecondsIn(outermost(instants.length > 0 ? instants : skipped, outward) - wall)
}

function shift(time: bigint, { months, days, nanoseconds }: Duration, zone: TimeZone, outward: Outward): bigint {
  const exact = BigInt(outward) * nanoseconds
  if (months === 0 && days === 0) return time + exact
  const [day, timeOfDay] = floorDivMod(outerWall(zone, time, outward), NANOSECONDS_PER_DAY)
  const landing = addMonths(Number(day), outward * months)
  // A month before both 30 and 31 March is 28 February, so the next day's midnight reaches further back than this noon.
  const shared = addMonths(Number(day) - outward, outward * months) === landing
  const outerTime = shared ? (outward > 0 ? NANOSECONDS_PER_DAY - 1n : 0n) : timeOfDay
  const moved = BigInt(landing + outward * days) * NANOSECONDS_PER_DAY + outerTime
  return outerInstant(zone, moved, outward) + exact
}
