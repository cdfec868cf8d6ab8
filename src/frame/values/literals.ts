import { scalarAt } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import type { Literal } from '../../core/expr.js'
import { NEGATIVE_ZERO } from '../../core/functions/adapt-literal.js'
import { parseScalar, tryParseScalar } from '../../core/scalar-text.js'
import { type DatetimeType, MAX_PRECISION, type PlainType, type TimeUnit, types } from '../../core/types.js'
import { checkOptions, checkString } from '../arguments.js'
import { buildColumn } from './build-column.js'
import { describeValue, toScalar } from './fit.js'
import { inferType } from './infer.js'
import { TemporalValue } from './temporal-value.js'

export { TemporalValue }

/** A calendar day, from text such as `'2025-01-05'`. */
export function date(text: string): TemporalValue<PlainType<'date'>> {
  checkString('The argument of date', text)
  return new TemporalValue(types.date, parseScalar(text, types.date) as bigint)
}

/** The options of {@link datetime}. */
export interface DatetimeOptions {
  /** By default microseconds, unless the value needs another unit. */
  readonly unit?: TimeUnit | undefined
  /** The zone of the value, on whose wall clock text without an offset is read. */
  readonly timeZone?: string | undefined
}

const ENDS_IN_OFFSET = /[T ][\d:.]+[Z+-]/

/**
 * A datetime, from ISO 8601 text such as `'2025-01-05T09:30:00.000250'`. With `Z` or an offset it is an instant in
 * UTC, and without one a wall-clock reading.
 */
export function datetime(text: string, options: DatetimeOptions = {}): TemporalValue<DatetimeType> {
  checkString('The argument of datetime', text)
  const { unit, timeZone } = checkOptions('datetime', options, ['unit', 'timeZone'])
  const zone = timeZone ?? (ENDS_IN_OFFSET.test(text) ? 'UTC' : undefined)
  const units: readonly TimeUnit[] = unit ? [unit] : ['us', 'ns', 'ms']
  const fitting = units.find((each) => tryParseScalar(text, types.datetime(each, zone)) !== undefined)
  const type = types.datetime(fitting ?? units[0], zone)
  return new TemporalValue(type, parseScalar(text, type) as bigint)
}

const BIGINT_TYPES = [types.int64, types.uint64, types.decimal(MAX_PRECISION)]

/** A JS value with the type that a column of it would have. */
export function toLiteral(value: unknown): Literal {
  if (value === undefined) fail('INVALID_ARGUMENT', 'A value is undefined. For a missing value, pass null.')
  if (Object.is(value, -0)) return NEGATIVE_ZERO
  if (typeof value === 'bigint') {
    const type = BIGINT_TYPES.find((each) => toScalar(value, each) !== undefined)
    if (!type) fail('INVALID_VALUE', `${describeValue(value)} has more than 38 digits. Pass it as a number instead.`)
    return { kind: 'literal', value, type }
  }
  const place = () => 'A literal'
  const type = inferType([value], place)
  const scalar = toScalar(value, type) ?? scalarAt(buildColumn([value], type, place), 0)
  return { kind: 'literal', value: scalar, type }
}
