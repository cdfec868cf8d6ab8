import { civilFromDays, daysFromCivil, daysInMonth, floorDivMod, SECONDS_PER_DAY } from './calendar.js'
import { fail } from './errors.js'
import { timeZoneOf } from './time-zone.js'
import { type DatetimeType, FRACTION_DIGITS, TICKS_PER_SECOND, type TimeUnit, ticksPerDay } from './types.js'

const pad = (value: number | bigint, digits = 2): string => String(value).padStart(digits, '0')

/** Years outside 0 to 9999 take a sign and at least six digits, as in `Date.prototype.toISOString`. */
export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days)
  const yearText = year >= 0 && year <= 9999 ? pad(year, 4) : (year < 0 ? '-' : '+') + pad(Math.abs(year), 6)
  return `${yearText}-${pad(month)}-${pad(day)}`
}

function formatClock(seconds: number): string {
  return `${pad(Math.floor(seconds / 3600))}:${pad(Math.floor(seconds / 60) % 60)}:${pad(seconds % 60)}`
}

/** The fraction has 0, 3, 6 or 9 digits: the fewest that lose nothing. */
export function formatTime(nanoseconds: bigint): string {
  const fraction = `.${pad(nanoseconds % TICKS_PER_SECOND.ns, 9)}`.replace(/\.?(000)+$/, '')
  return formatClock(Number(nanoseconds / TICKS_PER_SECOND.ns)) + fraction
}

/** Has all the digits of its unit, so that texts of one type sort as their values do. A zoned value is given in UTC. */
export function formatDatetime(ticks: bigint, { unit, timeZone }: DatetimeType): string {
  const [days, ofDay] = floorDivMod(ticks, ticksPerDay(unit))
  const clock = formatClock(Number(ofDay / TICKS_PER_SECOND[unit]))
  const fraction = pad(ofDay % TICKS_PER_SECOND[unit], FRACTION_DIGITS[unit])
  return `${formatDate(Number(days))}T${clock}.${fraction}${timeZone === undefined ? '' : 'Z'}`
}

/** ISO 8601, such as `-PT36H0.5S`. It stops at hours, since a day there is a calendar step. */
export function formatElapsed(ticks: bigint, unit: TimeUnit): string {
  const size = ticks < 0n ? -ticks : ticks
  const whole = size / TICKS_PER_SECOND[unit]
  const fraction = `.${pad(size % TICKS_PER_SECOND[unit], FRACTION_DIGITS[unit])}`.replace(/\.?0+$/, '')
  const parts = [`${whole / 3600n}H`, `${(whole / 60n) % 60n}M`, `${whole % 60n}${fraction}S`]
  return `${ticks < 0n ? '-' : ''}PT${parts.filter((part) => !/^0[HMS]/.test(part)).join('') || '0S'}`
}

const DATE = /^(\d{4}|[+-]\d{4,9})-(\d\d)-(\d\d)$/
const TIME = /^(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/
const DATETIME = /^([+-]?\d+-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)?)?$/
const ELAPSED = /^(-)?P(?=.)(?:(\d{1,20})D)?(?:T(?=.)(?:(\d{1,20})H)?(?:(\d{1,20})M)?(?:(\d{1,20})(?:\.(\d+))?S)?)?$/

// Each parser gives `undefined` for text of another form, or with digits that the unit would lose.

export function parseDate(text: string): bigint | undefined {
  const match = DATE.exec(text)
  if (!match) return undefined
  const [year, month, day] = [Number(match[1]), Number(match[2]), Number(match[3])]
  const exists = month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month)
  return exists ? BigInt(daysFromCivil(year, month, day)) : undefined
}

function toTicks(seconds: bigint, fraction: string, unit: TimeUnit): bigint | undefined {
  const digits = FRACTION_DIGITS[unit]
  if (/[^0]/.test(fraction.slice(digits))) return undefined
  return seconds * TICKS_PER_SECOND[unit] + BigInt(fraction.slice(0, digits).padEnd(digits, '0'))
}

const toSeconds = (hours = '0', minutes = '0', seconds = '0'): bigint =>
  BigInt(hours) * 3600n + BigInt(minutes) * 60n + BigInt(seconds)

export function parseTime(text: string, unit: TimeUnit = 'ns'): bigint | undefined {
  const match = TIME.exec(text)
  return match ? toTicks(toSeconds(match[1], match[2], match[3]), match[4] ?? '', unit) : undefined
}

/** Text with an offset is an instant, and gives UTC fields in a type without a zone. Other text is a wall-clock reading. */
export function parseDatetime(text: string, { unit, timeZone }: DatetimeType): bigint | undefined {
  const [, dateText = '', timeText = '00:00', zone, sign, hours, minutes, seconds] = DATETIME.exec(text) ?? []
  const days = parseDate(dateText)
  const ofDay = parseTime(timeText, unit)
  if (days === undefined || ofDay === undefined || ofDay >= ticksPerDay(unit)) return undefined

  const wall = days * ticksPerDay(unit) + ofDay
  if (zone) return wall - toSeconds(hours, minutes, seconds) * TICKS_PER_SECOND[unit] * (sign === '-' ? -1n : 1n)
  if (timeZone === undefined) return wall

  const wallSeconds = Number(days) * SECONDS_PER_DAY + Number(ofDay / TICKS_PER_SECOND[unit])
  const instants = timeZoneOf(timeZone).instantsOf(wallSeconds)
  if (instants.length !== 1) {
    const count = instants.length === 0 ? 'never' : 'twice'
    fail('INVALID_VALUE', `Clocks in ${timeZone} show "${text}" ${count}. Add a UTC offset, such as "+01:00" or "Z".`)
  }
  return wall - BigInt(wallSeconds - instants[0]!) * TICKS_PER_SECOND[unit]
}

export function parseElapsed(text: string, unit: TimeUnit): bigint | undefined {
  const match = ELAPSED.exec(text)
  if (!match) return undefined
  const [, minus, days = '0', hours, minutes, seconds, fraction = ''] = match
  const size = toTicks(BigInt(days) * BigInt(SECONDS_PER_DAY) + toSeconds(hours, minutes, seconds), fraction, unit)
  return minus && size ? -size : size
}
