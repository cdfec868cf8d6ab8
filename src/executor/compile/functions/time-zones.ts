import { isValid, newBitmap, setBit } from '../../../core/bitmap.js'
import { fixedColumn, viewAs } from '../../../core/column.js'
import type { Call } from '../../../core/expr.js'
import type { ClockChanges } from '../../../core/functions/temporal-functions.js'
import { type TimeZone, timeZoneOf } from '../../../core/time-zone.js'
import { zoneOf } from '../../../core/types.js'
import type { ColumnLowering, Lowerings } from '../lowering.js'
import { secondsAt, ticksPast, ticksPerSecond, wordsOf, writeTicks } from './ticks.js'

/** The instant of a reading that clocks show twice or never: NaN for an error, and `undefined` for null. */
function resolve(zone: TimeZone, wall: number, changes: ClockChanges, notAfter: number): number | undefined {
  const [first, second] = zone.instantsOf(wall)
  switch (first === undefined ? changes.nonExistent : changes.ambiguous) {
    case 'raise':
      return Number.NaN
    case 'null':
      return undefined
    case 'earliest':
      return first
    case 'latest':
      return second! <= notAfter ? second : first
    case 'shift':
      return zone.toUtc(wall)
    case 'next':
      return zone.changeNear(wall)
  }
}

function toWallClock({ args, type, options }: Call<'toWallClock'>): ColumnLowering['columns'] {
  const [zone, perSecond] = [timeZoneOf(zoneOf(args[0]!.type)), ticksPerSecond(type)]
  return ([column], { length, arena, validity, reject }) => {
    const values = arena.allocate(BigInt64Array, length)
    const [words, results] = [wordsOf(column!), viewAs(Int32Array, values)]
    const found = options?.overflowIsNull ? newBitmap(length, false) : undefined
    for (let row = 0; row < length; row++) {
      if (!isValid(validity, row)) continue
      const utc = secondsAt(words, row, perSecond)
      const fits = writeTicks(results, row, zone.toWall(utc), perSecond, ticksPast(words, row, utc, perSecond))
      if (!fits && !found) reject(row)
      if (fits && found) setBit(found, row)
    }
    return fixedColumn(type, values, found)
  }
}

function fromWallClock({ type, options }: Call<'fromWallClock'>): ColumnLowering['columns'] {
  const [zone, perSecond] = [timeZoneOf(zoneOf(type)), ticksPerSecond(type)]
  const givesNull = options.ambiguous === 'null' || options.nonExistent === 'null' || options.overflowIsNull
  return ([column, limit], { length, arena, validity, reject }) => {
    const values = arena.allocate(BigInt64Array, length)
    const [words, limits, results] = [wordsOf(column!), limit && wordsOf(limit), viewAs(Int32Array, values)]
    const found = givesNull ? newBitmap(length, false) : undefined
    for (let row = 0; row < length; row++) {
      if (!isValid(validity, row)) continue
      const wall = secondsAt(words, row, perSecond)
      const only = zone.onlyInstantOf(wall)
      const utc = Number.isNaN(only)
        ? resolve(zone, wall, options, limits ? secondsAt(limits, row, perSecond) : Infinity)
        : only
      if (utc === undefined) continue
      const fits = writeTicks(results, row, utc, perSecond, ticksPast(words, row, wall, perSecond))
      if (!fits && options.overflowIsNull) continue
      if (found) setBit(found, row)
      if (!fits) reject(row)
    }
    return fixedColumn(type, values, found)
  }
}

export const timeZones: Lowerings<'toWallClock' | 'fromWallClock'> = {
  toWallClock: (expr) => ({ columns: toWallClock(expr) }),
  fromWallClock: (expr) => ({
    columns: fromWallClock(expr),
    explain([ticks]) {
      const zone = timeZoneOf(zoneOf(expr.type))
      const { length } = zone.instantsOf(Math.floor(Number(ticks) / ticksPerSecond(expr.type)))
      if (length === 1) return ['OVERFLOW', 'the instant is out of range. Cast to a coarser unit']
      const [count, option] = length === 0 ? ['never', 'nonExistent'] : ['twice', 'ambiguous']
      return ['INVALID_VALUE', `clocks in ${zone.name} show this ${count}. Set "${option}" of dt.replaceTimeZone`]
    },
  }),
}
