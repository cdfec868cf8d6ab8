import { sql } from 'kysely'
import type { DatePart, TimePart } from '../../../../core/functions/temporal-functions.js'
import { FIRST_MONDAY } from '../../../../core/period.js'
import { type DataType, isUtc, TICKS_PER_SECOND, ticksPerDay, types } from '../../../../core/types.js'
import { type Forms, Refusal, type Sql } from '../../dialect.js'
import { noCast } from './numbers.js'
import { type Argument, asType, type ClickhouseForm, type ClickhouseTraits, fromTicks, ticksOf } from './values.js'

// Times are computed on their ticks, since the server's own functions misread those before 1970.

const whole = (value: bigint): Sql => sql.raw(`toInt64(${value})`)
const remainder = (ticks: Sql, size: bigint): Sql =>
  sql`((${ticks} % ${whole(size)} + ${whole(size)}) % ${whole(size)})`
const floorTo = (ticks: Sql, size: bigint, origin = 0n): Sql =>
  sql`(${ticks} - ${remainder(origin === 0n ? ticks : sql`(${ticks} - ${whole(origin)})`, size)})`
const floorDivide = (ticks: Sql, size: bigint): Sql => sql`intDiv(${floorTo(ticks, size)}, ${whole(size)})`

const dayLength = (type: DataType): bigint => (type.kind === 'datetime' ? ticksPerDay(type.unit) : 1n)

const dateOf = ({ sql: value, type }: Argument): Sql =>
  type.kind === 'date' ? value : fromTicks(floorDivide(ticksOf(value, type), dayLength(type)), types.date)

export const timeCast: ClickhouseForm<'cast'> = {
  repeats: 2,
  write([arg], { type }) {
    const { sql: value, type: from } = arg!
    const bothZoned = [from, type].every((side) => side.kind === 'datetime' && side.timeZone !== undefined)
    if (!bothZoned && !(isUtc(from) && isUtc(type))) return noCast(from, type)
    if (type.kind === 'date') return dateOf(arg!)
    if (type.kind !== 'datetime') return noCast(from, type)
    const [before, after] = [dayLength(from), dayLength(type)]
    if (before === after) return value
    // Nanoseconds end in 2262, before the server's calendar does.
    if (type.unit === 'ns' || after < before) return noCast(from, type)
    return fromTicks(sql`(${ticksOf(value, from)} * ${whole(after / before)})`, type)
  },
}

const DATE_FUNCTIONS: Readonly<Record<DatePart, string>> = {
  year: 'toYear',
  isoYear: 'toISOYear',
  quarter: 'toQuarter',
  month: 'toMonth',
  week: 'toISOWeek',
  day: 'toDayOfMonth',
  weekday: 'toDayOfWeek',
  ordinalDay: 'toDayOfYear',
}

const SECOND = TICKS_PER_SECOND.ns
/** In nanoseconds: what each part counts within, and what it counts. */
const TIME_SPANS: Readonly<Record<TimePart, readonly [bigint, bigint]>> = {
  hour: [86_400n * SECOND, 3600n * SECOND],
  minute: [3600n * SECOND, 60n * SECOND],
  second: [60n * SECOND, SECOND],
  millisecond: [SECOND, 1_000_000n],
  microsecond: [SECOND, 1000n],
  nanosecond: [SECOND, 1n],
}

const tickLength = (type: DataType): bigint => ticksPerDay('ns') / dayLength(type)
const DAYS_INTO: Readonly<Record<string, string>> = { 1: 'toDayOfMonth', 12: 'toDayOfYear' }
/** Longer buckets could begin outside the server's calendar. */
const ODD_PERIOD = new Refusal('ClickHouse truncates only to a year, a quarter, a month, a week or a part of a day')

const truncate: ClickhouseForm<'truncate'> = {
  repeats: 6,
  write([arg], { type, options: { unit, count } }) {
    const day = dayLength(type)
    if (unit === 'month') {
      const date = dateOf(arg!)
      const name = DAYS_INTO[String(count)]
      if (!name && count !== 3n) return ODD_PERIOD
      const start = name
        ? sql`(${date} - ${sql.raw(name)}(${date}) + 1)`
        : sql`makeDate32(toYear(${date}), toQuarter(${date}) * 3 - 2, 1)`
      return type.kind === 'date' ? start : fromTicks(sql`(${ticksOf(start, types.date)} * ${whole(day)})`, type)
    }
    const size = unit === 'nanosecond' ? count / tickLength(type) : count * day * (unit === 'week' ? 7n : 1n)
    if (unit === 'week' ? count !== 1n : day % size !== 0n) return ODD_PERIOD
    return fromTicks(floorTo(ticksOf(arg!.sql, type), size, unit === 'week' ? FIRST_MONDAY * day : 0n), type)
  },
}

export const times: Forms<ClickhouseTraits> = {
  datePart: {
    temporal: {
      write: ([a], { type, options }) => asType(sql`${sql.raw(DATE_FUNCTIONS[options.part])}(${a!.sql})`, type),
    },
  },
  timePart: {
    temporal: {
      write([a], { type, options }) {
        const [span, unit] = TIME_SPANS[options.part]
        const tick = tickLength(a!.type)
        const within = remainder(ticksOf(a!.sql, a!.type), span / tick)
        return asType(sql`intDiv(${within} * ${whole(tick)}, ${whole(unit)})`, type)
      },
    },
  },
  truncate: { temporal: truncate },
}
