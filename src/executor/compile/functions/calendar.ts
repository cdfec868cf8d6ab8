import { NANOSECONDS_PER_DAY } from '../../../core/duration.js'
import type { DatePart, TimePart } from '../../../core/functions/temporal-functions.js'
import { gridOf, type Period, ticksInDay } from '../../../core/period.js'
import { integerRange } from '../../../core/types.js'
import type { Lowerings } from '../lowering.js'
import { civilOf, divideTicks, firstDayOf, Wholes } from '../simd/calendar.js'
import * as integers from '../simd/integers.js'
import { assumeNone } from '../simd/masks.js'
import { i32, type Step } from '../simd/step.js'
import { fitIntegers, type Value } from '../simd/values.js'
import { timesConstant } from './arithmetic.js'

/** Holds the days of any datetime, moved by any duration. */
const ANY_DAYS: integers.Range = [-(2n ** 38n), 2n ** 38n]

const daysSinceMonday = (days: Wholes): Wholes => days.plus(3).modulo(7)
const daysSinceNewYear = (days: Wholes): Wholes => days.minus(firstDayOf(civilOf(days).year.minus(1970).times(12)))
/** An ISO week belongs to the year of its Thursday. */
const thursdayOf = (days: Wholes): Wholes => days.minus(daysSinceMonday(days)).plus(3)

const DATE_PARTS: Record<DatePart, (days: Wholes) => Wholes> = {
  year: (days) => civilOf(days).year,
  isoYear: (days) => civilOf(thursdayOf(days)).year,
  quarter: (days) => civilOf(days).month.plus(2).over(3),
  month: (days) => civilOf(days).month,
  week: (days) => daysSinceNewYear(thursdayOf(days)).over(7).plus(1),
  day: (days) => civilOf(days).day,
  weekday: (days) => daysSinceMonday(days).plus(1),
  ordinalDay: (days) => daysSinceNewYear(days).plus(1),
}

/** The nanoseconds in each part's unit, and in the span after which it starts again. */
const TIME_PARTS: Record<TimePart, readonly [unit: number, cycle: bigint]> = {
  hour: [3600e9, NANOSECONDS_PER_DAY],
  minute: [60e9, 3_600_000_000_000n],
  second: [1e9, 60_000_000_000n],
  millisecond: [1e6, 1_000_000_000n],
  microsecond: [1e3, 1_000_000_000n],
  nanosecond: [1, 1_000_000_000n],
}

function daysOf(step: Step, value: Value): Wholes {
  return Wholes.of(step, value.type.kind === 'date' ? value : divideTicks(step, value, ticksInDay(value.type)).quotient)
}

/** Days and the odd factor of a day's ticks both fit 32 bits, for which multiplication is fast. */
function ticksOfDays(step: Step, days: Wholes, { type }: Value): integers.Integers {
  const ticks = ticksInDay(type)
  const twos = ticks & -ticks
  const product = timesConstant(step, days.toIntegers(ANY_DAYS), ticks / twos)
  if (step.tier === 'full' || twos === 1n) return timesConstant(step, product, twos)
  const range: integers.Range = [integers.INT64[0] / twos, integers.INT64[1] / twos]
  assumeNone(step, integers.outside(step, product, range))
  return { vectors: step.map('i64x2.shl', product.vectors, i32(Math.log2(Number(twos)))), range: integers.INT64 }
}

function truncate(step: Step, value: Value, period: Period): integers.Integers {
  if (period.unit === 'month') {
    const days = daysOf(step, value)
    const { months, day } = civilOf(days)
    const first =
      period.count === 1n ? days.minus(day).plus(1) : firstDayOf(months.minus(months.modulo(Number(period.count))))
    return ticksOfDays(step, first, value)
  }
  const { size, origin } = gridOf(period, value.type)
  const fromOrigin = origin === 0n ? value : integers.subtract(step, value, integers.constant(step, origin))
  return integers.subtract(step, value, divideTicks(step, { ...fromOrigin, type: value.type }, size).remainder)
}

function addMonths(step: Step, value: Value, count: number): integers.Integers {
  const days = daysOf(step, value)
  const { months, day } = civilOf(days)
  const afterLast = firstDayOf(months.plus(count + 1))
  const target = firstDayOf(months.plus(count)).plus(day).atMost(afterLast).minus(1)
  return integers.add(step, value, ticksOfDays(step, target.minus(days), value))
}

export const calendar: Lowerings<'datePart' | 'timePart' | 'truncate' | 'addMonths' | 'wholeUnits'> = {
  datePart: ({ type, options }) => ({
    kernel(step, value) {
      const part = DATE_PARTS[options.part](daysOf(step, value)).toIntegers(integerRange(type)!)
      return fitIntegers(step, part, type)
    },
  }),
  timePart: ({ type, options }) => ({
    kernel(step, value) {
      const [unit, cycle] = TIME_PARTS[options.part]
      const tick = NANOSECONDS_PER_DAY / ticksInDay(value.type)
      const ticks = Wholes.of(step, divideTicks(step, value, cycle / tick).remainder)
      return fitIntegers(step, ticks.times(Number(tick)).over(unit).toIntegers(integerRange(type)!), type)
    },
  }),
  truncate: ({ type, options }) => ({
    kernel: (step, value) => fitIntegers(step, truncate(step, value, options), type),
  }),
  addMonths: ({ type, options }) => ({
    kernel: (step, value) => fitIntegers(step, addMonths(step, value, options.months), type),
  }),
  wholeUnits: ({ type, options: { nanoseconds } }) => ({
    kernel(step, value) {
      const tick = NANOSECONDS_PER_DAY / ticksInDay(value.type)
      if (tick >= nanoseconds) return fitIntegers(step, timesConstant(step, value, tick / nanoseconds), type)
      return integers.divide(step, value, integers.constant(step, nanoseconds / tick)).quotient
    },
  }),
}
