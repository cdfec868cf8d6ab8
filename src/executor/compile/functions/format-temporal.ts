import { isValid } from '../../../core/bitmap.js'
import { civilFromDays, daysFromCivil, SECONDS_PER_DAY, weekdayOf } from '../../../core/calendar.js'
import { bytesColumn, viewAs } from '../../../core/column.js'
import { type FormatToken, SLOT, SLOT_COUNT, shows, tokensOf } from '../../../core/time-format.js'
import { timeZoneOf } from '../../../core/time-zone.js'
import { type DataType, types, zoneOf } from '../../../core/types.js'
import type { ColumnLowering } from '../lowering.js'
import { plainWriter } from './format-plain.js'
import { secondsAt, ticksPast, ticksPerSecond, wordsOf } from './ticks.js'

const PLUS = 43
const MINUS = 45
const ZERO = 48
/** More than any number takes, with its sign. */
const MAX_NUMBER_BYTES = 18
const fields = new Int32Array(SLOT_COUNT)

function setDate(days: number, inFull: boolean): void {
  const { year, month, day } = civilFromDays(days)
  fields[SLOT.year] = year
  fields[SLOT.month] = month
  fields[SLOT.day] = day
  if (!inFull) return
  const weekday = weekdayOf(days)
  const thursday = days - weekday + 4
  const isoYear = civilFromDays(thursday).year
  fields[SLOT.shortYear] = year - Math.floor(year / 100) * 100
  fields[SLOT.ordinalDay] = days - daysFromCivil(year, 1, 0)
  fields[SLOT.weekday] = weekday
  fields[SLOT.daysSinceSunday] = weekday % 7
  fields[SLOT.isoYear] = isoYear
  fields[SLOT.week] = Math.floor((thursday - daysFromCivil(isoYear, 1, 1)) / 7) + 1
}

function setClock(seconds: number): void {
  const hour = (seconds / 3600) | 0
  fields[SLOT.hour] = hour
  fields[SLOT.hourOfHalf] = hour % 12 || 12
  fields[SLOT.half] = hour % 24 < 12 ? 1 : 2
  fields[SLOT.minute] = ((seconds / 60) | 0) % 60
  fields[SLOT.second] = seconds % 60
}

// Each writer gives the position after what it wrote.

function writeDigits(data: Uint8Array, at: number, value: number, width: number): number {
  let rest = value | 0
  for (let i = at + width - 1; i >= at; i--) {
    const tens = (rest / 10) | 0
    data[i] = ZERO + rest - tens * 10
    rest = tens
  }
  return at + width
}

function writeBytes(data: Uint8Array, at: number, text: Uint8Array): number {
  for (let i = 0; i < text.length; i++) data[at + i] = text[i]!
  return at + text.length
}

function writeMark(data: Uint8Array, at: number, mark: number): number {
  data[at] = mark
  return mark === 0 ? at : at + 1
}

function writeUnpadded(data: Uint8Array, at: number, value: number): number {
  if (value < 0) return writeUnpadded(data, writeMark(data, at, MINUS), -value)
  if (value >= 1e9) return writeDigits(data, writeUnpadded(data, at, Math.floor(value / 1e9)), value % 1e9, 9)
  let width = 1
  for (let limit = 10; limit <= value; limit *= 10) width++
  return writeDigits(data, at, value, width)
}

function writeRare(data: Uint8Array, at: number, { kind, width, mark, texts }: FormatToken, value: number): number {
  const size = Math.abs(value)
  switch (kind) {
    case 'name':
      return writeBytes(data, at, texts[value - 1]!)
    case 'fraction': {
      const digits = width || (value === 0 ? 0 : value % 1e6 === 0 ? 3 : value % 1e3 === 0 ? 6 : 9)
      if (digits === 0) return at
      return writeDigits(data, writeMark(data, at, mark), value / (digits === 3 ? 1e6 : digits === 6 ? 1e3 : 1), digits)
    }
    case 'offset': {
      const hours = writeDigits(data, writeMark(data, at, value < 0 ? MINUS : PLUS), size / 3600, 2)
      const minutes = writeDigits(data, writeMark(data, hours, mark), (size / 60) % 60, 2)
      return size % 60 === 0 ? minutes : writeDigits(data, writeMark(data, minutes, mark), size % 60, 2)
    }
    case 'year': {
      const start = writeMark(data, at, value < 0 ? MINUS : PLUS)
      return size < 1e6 ? writeDigits(data, start, size, 6) : writeUnpadded(data, start, size)
    }
    default:
      return writeUnpadded(data, value < 10 ? writeMark(data, at, mark) : at, value)
  }
}

const OTHER = 255

/** The slot of a number of two digits, the inverted byte of a text of one, or `OTHER`. */
function shortcutOf({ slot, width, mark, texts }: FormatToken): number {
  if (slot < 0) return texts[0]!.length === 1 ? ~texts[0]![0]! : OTHER
  return width === 2 && mark === ZERO ? slot : OTHER
}

function writeToken(data: Uint8Array, at: number, token: FormatToken, utc: number): number {
  if (token.slot < 0) return writeBytes(data, at, token.texts[0]!)
  if (token.slot === SLOT.epoch) return writeUnpadded(data, at, utc)
  const value = fields[token.slot]!
  const isPlain = token.mark === ZERO || (token.kind === 'year' && value >= 0 && value <= 9999)
  return isPlain ? writeDigits(data, at, value, token.width) : writeRare(data, at, token, value)
}

function writeRow(
  data: Uint8Array,
  start: number,
  tokens: readonly FormatToken[],
  shortcuts: Int32Array,
  utc: number,
): number {
  const numbers = fields
  let at = start
  for (let i = 0; i < shortcuts.length; i++) {
    const shortcut = shortcuts[i]!
    if (shortcut < 0) data[at++] = ~shortcut
    else if (shortcut === OTHER) at = writeToken(data, at, tokens[i]!, utc)
    else {
      const value = numbers[shortcut]!
      const tens = (value / 10) | 0
      data[at++] = ZERO + tens
      data[at++] = ZERO + value - tens * 10
    }
  }
  return at
}

function maxBytesOf({ kind, width, mark, texts }: FormatToken): number {
  if (texts.length > 0) return Math.max(...texts.map((text) => text.length))
  return mark === ZERO ? width : kind === 'number' ? MAX_NUMBER_BYTES : 10
}

/** Past 2^53 seconds, which only milliseconds reach, a float is inexact. The calendar repeats every 400 years. */
const FAR_YEARS = 200_000_000
const FAR_SECONDS = (FAR_YEARS / 400) * 146_097 * SECONDS_PER_DAY

/** The words of one row, less some seconds. */
function movedNearer(words: Int32Array, row: number, seconds: number, perSecond: number): Int32Array {
  const ticks = viewAs(BigInt64Array, words)[row]! - BigInt(seconds) * BigInt(perSecond)
  return viewAs(Int32Array, BigInt64Array.of(ticks))
}

/** Writes dates, times or datetimes as text, on the clocks of their zone. */
export function formatTemporal(type: DataType, format: string): ColumnLowering['columns'] {
  const tokens = tokensOf(format)
  const shortcuts = Int32Array.from(tokens, shortcutOf)
  const maxBytes = tokens.reduce((total, token) => total + maxBytesOf(token), 0)
  const inFull = tokens.some(({ slot }) => slot > SLOT.day && slot <= SLOT.week) || shows(tokens, SLOT.shortYear)
  const [zone, perSecond] = [timeZoneOf(zoneOf(type)), ticksPerSecond(type)]
  const [isDate, isTime] = [type.kind === 'date', type.kind === 'time']
  const writePlain = plainWriter(type, tokens)
  return ([column], { length, arena, validity }) => {
    const plain = writePlain?.(column!, validity, arena)
    if (plain) return plain
    const words = wordsOf(column!)
    const offsets = arena.allocate(Int32Array, length + 1)
    const data = arena.allocate(Uint8Array, length * maxBytes + 1)
    let at = 0
    offsets[0] = 0
    for (let row = 0; row < length; row++) {
      if (isValid(validity, row)) {
        const seconds = isDate ? words[row]! * SECONDS_PER_DAY : secondsAt(words, row, perSecond)
        const far = Math.abs(seconds) < FAR_SECONDS ? 0 : Math.sign(seconds)
        const nearer = far === 0 ? words : movedNearer(words, row, far * FAR_SECONDS, perSecond)
        const utc = far === 0 ? seconds : secondsAt(nearer, 0, perSecond)
        const wall = zone.toWall(utc)
        const days = isTime ? 0 : Math.floor(wall / SECONDS_PER_DAY)
        setDate(days, inFull)
        fields[SLOT.year]! += far * FAR_YEARS
        fields[SLOT.isoYear]! += far * FAR_YEARS
        setClock((wall - days * SECONDS_PER_DAY) | 0)
        fields[SLOT.offset] = wall - utc
        fields[SLOT.nanosecond] = isDate ? 0 : ticksPast(nearer, far ? 0 : row, utc, perSecond) * (1e9 / perSecond)
        at = writeRow(data, at, tokens, shortcuts, seconds)
      }
      offsets[row + 1] = at
    }
    return bytesColumn(types.string, offsets, data.subarray(0, at))
  }
}

const FRACTIONS = { ms: '%.3f', us: '%.6f', ns: '%.9f' }

/** The cast to text, which shows a datetime with a zone in UTC. */
export function formatIso(type: DataType): ColumnLowering['columns'] {
  if (type.kind !== 'datetime') return formatTemporal(type, type.kind === 'date' ? '%F' : '%T%.f')
  return formatTemporal(types.datetime(type.unit), `%FT%T${FRACTIONS[type.unit]}${type.timeZone ? 'Z' : ''}`)
}
