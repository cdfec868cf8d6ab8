import { fail } from './errors.js'

/** The numbers that a format can show, as positions in an array of them. Those of the date come first. */
export const SLOT = {
  year: 0,
  shortYear: 1,
  month: 2,
  day: 3,
  ordinalDay: 4,
  weekday: 5,
  daysSinceSunday: 6,
  isoYear: 7,
  week: 8,
  epoch: 9,
  offset: 10,
  hour: 11,
  hourOfHalf: 12,
  half: 13,
  minute: 14,
  second: 15,
  nanosecond: 16,
} as const

export const SLOT_COUNT = 17

/** One piece of a format. All have the same properties, so that loops over them stay monomorphic. */
export interface FormatToken {
  readonly kind: 'text' | 'number' | 'year' | 'name' | 'fraction' | 'offset'
  /** -1 for text. */
  readonly slot: number
  /** How many digits. A fraction of width 0 has as many as it needs. */
  readonly width: number
  /** The byte that fills a number to its width, leads a fraction or divides an offset; 0 for none. */
  readonly mark: number
  /** The text, or the names of the values from 1. */
  readonly texts: readonly Uint8Array[]
}

const encoder = new TextEncoder()

function token(kind: FormatToken['kind'], slot: number, width: number, mark = '', texts: string[] = []): FormatToken {
  return { kind, slot, width, mark: mark.charCodeAt(0) || 0, texts: texts.map((text) => encoder.encode(text)) }
}

const number = (slot: number, width: number, fill = '0') => token('number', slot, width, fill)
const names = (slot: number, list: string, length?: number) =>
  token(
    'name',
    slot,
    0,
    '',
    list.split(' ').map((name) => name.slice(0, length)),
  )
const fraction = (width: number, point = '') => token('fraction', SLOT.nanosecond, width, point)

const MONTHS = 'January February March April May June July August September October November December'
const WEEKDAYS = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'

const SPECIFIERS: Readonly<Record<string, FormatToken | string>> = {
  Y: token('year', SLOT.year, 4),
  G: token('year', SLOT.isoYear, 4),
  y: number(SLOT.shortYear, 2),
  m: number(SLOT.month, 2),
  b: names(SLOT.month, MONTHS, 3),
  B: names(SLOT.month, MONTHS),
  d: number(SLOT.day, 2),
  e: number(SLOT.day, 2, ' '),
  j: number(SLOT.ordinalDay, 3),
  a: names(SLOT.weekday, WEEKDAYS, 3),
  A: names(SLOT.weekday, WEEKDAYS),
  u: number(SLOT.weekday, 1),
  w: number(SLOT.daysSinceSunday, 1),
  V: number(SLOT.week, 2),
  H: number(SLOT.hour, 2),
  I: number(SLOT.hourOfHalf, 2),
  p: names(SLOT.half, 'AM PM'),
  M: number(SLOT.minute, 2),
  S: number(SLOT.second, 2),
  s: number(SLOT.epoch, 16, ''),
  f: fraction(9),
  '3f': fraction(3),
  '6f': fraction(6),
  '9f': fraction(9),
  '.f': fraction(0, '.'),
  '.3f': fraction(3, '.'),
  '.6f': fraction(6, '.'),
  '.9f': fraction(9, '.'),
  z: token('offset', SLOT.offset, 0),
  ':z': token('offset', SLOT.offset, 0, ':'),
  F: '%Y-%m-%d',
  D: '%m/%d/%y',
  T: '%H:%M:%S',
  R: '%H:%M',
  '%': token('text', -1, 0, '', ['%']),
}

const MAX_FORMAT_LENGTH = 1000

/** Reads a format in the style of strftime. */
export function tokensOf(format: string): FormatToken[] {
  if (format.length > MAX_FORMAT_LENGTH) fail('LIMIT_EXCEEDED', `A format is over ${MAX_FORMAT_LENGTH} characters.`)
  return [...format.matchAll(/%(-?)([.:]?\d?.?)|[^%]+/gsu)].flatMap(([text, unpadded, name]) => {
    if (name === undefined) return token('text', -1, 0, '', [text])
    const found = SPECIFIERS[name]
    if (typeof found === 'string' && !unpadded) return tokensOf(found)
    if (typeof found === 'object' && !unpadded) return found
    if (typeof found === 'object' && found.kind === 'number') return { ...found, mark: 0 }
    const known = Object.keys(SPECIFIERS).map((each) => `%${each}`)
    return fail('INVALID_ARGUMENT', `The format "${format}" has "${text}", which is none of ${known.join(' ')}.`)
  })
}

export const shows = (tokens: readonly FormatToken[], ...slots: number[]): boolean =>
  tokens.some(({ slot }) => slots.includes(slot))
