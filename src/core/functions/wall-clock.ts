import { type Duration, NANOSECONDS_PER_DAY } from '../duration.js'
import { call, type Expr, literal } from '../expr.js'
import { type DataType, isUtc, TICKS_PER_SECOND, types, zoneOf } from '../types.js'
import { coerce } from './coerce.js'
import { finerUnit } from './supertype.js'
import type { ClockChanges } from './temporal-functions.js'

/** The rule of iCalendar (RFC 5545) for a reading that arithmetic arrives at. */
export const CALENDAR_STEP: ClockChanges = { ambiguous: 'earliest', nonExistent: 'shift' }

/** What clocks show at a value. Only a datetime with a zone differs from it. */
export function wallClockOf(expr: Expr): Expr {
  const { type } = expr
  if (type.kind !== 'datetime' || type.timeZone === undefined) return expr
  const wall = types.datetime(type.unit)
  return isUtc(type) ? call('cast', [expr], wall, { strict: true }) : call('toWallClock', [expr], wall, undefined)
}

/** The value of `type` at which clocks show `wall`, which has its unit. */
export function atWallClock(wall: Expr, type: DataType, changes: ClockChanges, ...notAfter: Expr[]): Expr {
  if (zoneOf(type) === undefined) return wall
  if (isUtc(type)) return call('cast', [wall], type, { strict: true })
  return call('fromWallClock', [wall, ...notAfter], type, changes)
}

/** A duration in the coarsest unit that holds it. */
export function exactLength(nanoseconds: bigint): Expr {
  const unit = nanoseconds % 1_000_000n === 0n ? 'ms' : nanoseconds % 1_000n === 0n ? 'us' : 'ns'
  return literal((nanoseconds * TICKS_PER_SECOND[unit]) / TICKS_PER_SECOND.ns, types.duration(unit))
}

/** Moves a date or datetime by a duration. A date stays a date. */
export function shift(fn: 'add' | 'sub', moment: Expr, length: Expr): Expr | undefined {
  const { type } = moment
  if (length.type.kind !== 'duration' || (type.kind !== 'date' && type.kind !== 'datetime')) return undefined
  const unit = type.kind === 'date' ? length.type.unit : finerUnit(type.unit, length.type.unit)
  const result = types.datetime(unit, zoneOf(type))
  const shifted = call(fn, [coerce(moment, result), coerce(length, types.duration(unit))], result)
  return type.kind === 'date' ? coerce(shifted, type) : shifted
}

const later = (moment: Expr, nanoseconds: bigint): Expr =>
  nanoseconds === 0n ? moment : shift('add', moment, exactLength(nanoseconds))!

/** Moves a date or datetime by months and then days on its wall clock, and then by the exact rest. */
export function offsetBy(moment: Expr, { months, days, nanoseconds }: Duration): Expr {
  if (months === 0 && days === 0) return later(moment, nanoseconds)
  const wall = wallClockOf(moment)
  const inMonth = months === 0 ? wall : call('addMonths', [wall], wall.type, { months })
  const onDay = later(inMonth, BigInt(days) * NANOSECONDS_PER_DAY)
  return later(atWallClock(onDay, moment.type, CALENDAR_STEP), nanoseconds)
}

export const scaleDuration = ({ months, days, nanoseconds }: Duration, factor: number): Duration => ({
  months: months * factor || 0,
  days: days * factor || 0,
  nanoseconds: nanoseconds * BigInt(factor),
})
