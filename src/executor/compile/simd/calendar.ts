import { DAYS_FROM_FIRST_MARCH_TO_1970 } from '../../../core/calendar.js'
import * as floats from './floats.js'
import {
  constant,
  type Division,
  floorDivide,
  INT64,
  type Integers,
  type Range,
  splat64,
  toFloats,
} from './integers.js'
import { type Code, i32, type Step } from './step.js'
import type { Value } from './values.js'

/** Added to a whole float below 2^51, this leaves the integer in the low bits. */
const BIAS = 2 ** 52 + 2 ** 51
const BIAS_BITS = 0x4338n << 48n

/** Eight whole numbers below 2^50. They are held as floats, since SIMD cannot divide integers. */
export class Wholes {
  readonly #step: Step
  readonly #vectors: readonly Code[]

  private constructor(step: Step, vectors: readonly Code[]) {
    this.#step = step
    this.#vectors = vectors
  }

  static of(step: Step, value: Integers): Wholes {
    if (value.vectors.length === 2) return new Wholes(step, toFloats(step, value))
    return new Wholes(step, step.map('i64x2.add', value.vectors.slice(0, 4), splat64(step, BIAS_BITS))).minus(BIAS)
  }

  #apply(op: string, ...operands: (Wholes | number)[]): Wholes {
    const step = this.#step
    const vectors = operands.map((x) => (typeof x === 'number' ? floats.constant(step, x).vectors : x.#vectors))
    return new Wholes(step, step.map(`f64x2.${op}`, this.#vectors, ...vectors))
  }

  plus = (other: Wholes | number): Wholes => this.#apply('add', other)
  minus = (other: Wholes | number): Wholes => this.#apply('sub', other)
  times = (factor: number): Wholes => this.#apply('mul', factor)
  atMost = (other: Wholes): Wholes => this.#apply('pmin', other)
  modulo = (divisor: number): Wholes => this.minus(this.over(divisor).times(divisor))

  /** Rounds down. The half keeps the product further from a whole number than its rounding can move it. */
  over(divisor: number): Wholes {
    return this.plus(0.5)
      .times(1 / divisor)
      .#apply('floor')
  }

  toIntegers(range: Range): Integers {
    return { range, vectors: this.#step.map('i64x2.sub', this.plus(BIAS).#vectors, splat64(this.#step, BIAS_BITS)) }
  }
}

/** Shifted by this many bits, every 64-bit value is one of {@link Wholes}. */
const SAFE_SHIFT = 13n

/**
 * Divides ticks by a positive constant, rounding down. The lengths of time have many factors of two, and what is left
 * once those are shifted out can be divided as floats.
 */
export function divideTicks(step: Step, value: Integers & Pick<Value, 'type'>, divisor: bigint): Division {
  let shift = 0n
  while (shift < SAFE_SHIFT && (divisor >> shift) % 2n === 0n) shift++
  const limit = 2n ** (50n + shift)
  const isLikelySmall = step.tier !== 'full' && shift >= 3n && 'unit' in value.type && value.type.unit !== 'ns'
  if (value.vectors.length !== 4 || divisor >= limit || (shift < SAFE_SHIFT && !isLikelySmall)) {
    return floorDivide(step, value, constant(step, divisor))
  }
  // SIMD has no fast shift with a sign, so the values are first made positive.
  const positive = step.map('i64x2.add', value.vectors, splat64(step, limit))
  if (shift < SAFE_SHIFT) step.assumeZero(step.map('i64x2.shr_u', positive, i32(Number(51n + shift))))
  const bits = i32(Number(shift))
  const shifted = Wholes.of(step, { vectors: step.map('i64x2.shr_u', positive, bits), range: INT64 }).minus(2 ** 50)
  const range: Range = [0n, divisor - 1n]
  const high = step.map('i64x2.shl', shifted.modulo(Number(divisor >> shift)).toIntegers(range).vectors, bits)
  const low = step.map('v128.and', value.vectors, splat64(step, (1n << shift) - 1n))
  return {
    quotient: shifted.over(Number(divisor >> shift)).toIntegers([-limit / divisor - 1n, limit / divisor]),
    remainder: { vectors: step.map('v128.or', high, low), range },
  }
}

// Years are counted from March, which puts the leap day last. In quarter days, centuries and years have fixed lengths.
const MONTHS_FROM_FIRST_MARCH_TO_1970 = 1970 * 12 - 2
const QUARTER_DAYS_PER_CENTURY = 146_097
const QUARTER_DAYS_PER_YEAR = 1461
const DAYS_FROM_MARCH_TO_JANUARY = 306

const daysBeforeMonth = (fromMarch: Wholes): Wholes => fromMarch.times(153).plus(2).over(5)

/** The date of days since 1970. `months` counts from January 1970. A kernel computes only the fields that it uses. */
export function civilOf(days: Wholes): Record<'year' | 'month' | 'day' | 'months', Wholes> {
  const quarters = days.times(4).plus(DAYS_FROM_FIRST_MARCH_TO_1970 * 4 + 3)
  // With the leap days put back that three centuries in four leave out, every fourth year is a leap year.
  const julian = quarters.plus(quarters.over(QUARTER_DAYS_PER_CENTURY).times(3).plus(3).over(4).times(4))
  const marchYear = julian.over(QUARTER_DAYS_PER_YEAR)
  const dayOfYear = julian.modulo(QUARTER_DAYS_PER_YEAR).over(4)
  const fromMarch = dayOfYear.times(5).plus(2).over(153)
  return {
    year: julian.plus(QUARTER_DAYS_PER_YEAR - DAYS_FROM_MARCH_TO_JANUARY * 4).over(QUARTER_DAYS_PER_YEAR),
    month: fromMarch.plus(3).minus(dayOfYear.over(DAYS_FROM_MARCH_TO_JANUARY).times(12)),
    day: dayOfYear.minus(daysBeforeMonth(fromMarch)).plus(1),
    months: marchYear.times(12).plus(fromMarch).minus(MONTHS_FROM_FIRST_MARCH_TO_1970),
  }
}

/** The first day of a month that is counted from January 1970. */
export function firstDayOf(months: Wholes): Wholes {
  const total = months.plus(MONTHS_FROM_FIRST_MARCH_TO_1970)
  const year = total.over(12)
  const beforeYear = year.times(QUARTER_DAYS_PER_YEAR).over(4).minus(year.over(100)).plus(year.over(400))
  return beforeYear.plus(daysBeforeMonth(total.modulo(12))).minus(DAYS_FROM_FIRST_MARCH_TO_1970)
}
