import { daysFromCivil, daysInMonth, SECONDS_PER_DAY, weekdayOf } from '../../../core/calendar.js'
import { type FormatToken, SLOT, SLOT_COUNT, tokensOf } from '../../../core/time-format.js'
import { TimeLayout } from './time-layout.js'

const [SPACE, PLUS, MINUS, POINT, ZERO, COLON, LETTER_T, LETTER_Z] = [32, 43, 45, 46, 48, 58, 84, 90]
const MAX_DIGITS = 1 << 29
const LOWER_CASE = 32
/** What a digit is worth at each place of a fraction, in nanoseconds. */
const PLACES = [1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1]
/** Two-digit years below this are in the 2000s. */
const PIVOT_YEAR = 69

const [ISO_DATE, ISO_WITH_T, ISO_WITH_SPACE] = ['%F', '%FT%T', '%F %T'].map(
  (format) => TimeLayout.of(tokensOf(format))!,
)

/** Reads a date, a time or both from bytes. Whatever does not fit the form makes `seconds` NaN. */
export class TimeReader {
  /** Since 1970, as the text shows them. */
  seconds = Number.NaN
  nanoseconds = 0
  /** The seconds ahead of UTC, or NaN where the text does not say. */
  offset = Number.NaN
  #data: Uint8Array = new Uint8Array(0)
  #at = 0
  #end = 0
  #fits = true
  readonly #fields = new Float64Array(SLOT_COUNT)

  start(data: Uint8Array, start: number, end: number): void {
    this.#data = data
    this.#at = start
    this.#end = end
    this.#fits = true
    this.nanoseconds = 0
    this.offset = Number.NaN
  }

  /** Reads ISO 8601 with a four-digit year. */
  readIso(hasDate: boolean, hasTime: boolean): void {
    const layout = !hasTime ? ISO_DATE! : this.#data[this.#at + 10] === SPACE ? ISO_WITH_SPACE! : ISO_WITH_T!
    if (hasDate && this.#readLayout(layout)) {
      if (this.#at === this.#end) return
      if (hasTime && this.#skip(POINT)) this.nanoseconds = this.#fraction(MAX_DIGITS)
      if (hasTime && this.#at < this.#end) this.offset = this.#offset()
      this.#finish(this.seconds)
    } else this.#readIsoParts(hasDate, hasTime)
  }

  #readLayout(layout: TimeLayout): boolean {
    if (this.#end - this.#at < layout.length) return false
    this.seconds = layout.read(this.#data, this.#at)
    if (Number.isNaN(this.seconds)) return false
    this.#at += layout.length
    return true
  }

  #readIsoParts(hasDate: boolean, hasTime: boolean): void {
    let seconds = 0
    if (hasDate) {
      const year = this.#digits(4, 4)
      seconds = this.#days(year, this.#pairAfter(MINUS), this.#pairAfter(MINUS)) * SECONDS_PER_DAY
    }
    if (hasTime && (!hasDate || this.#skip(LETTER_T) || this.#skip(SPACE))) {
      const hour = this.#digits(2, 2)
      const minute = this.#pairAfter(COLON)
      const hasSeconds = this.#skip(COLON)
      seconds += this.#clock(hour, minute, hasSeconds ? this.#digits(2, 2) : 0)
      if (hasSeconds && this.#skip(POINT)) this.nanoseconds = this.#fraction(MAX_DIGITS)
      if (hasDate && this.#at < this.#end) this.offset = this.#offset()
    }
    this.#finish(seconds)
  }

  readFormat(tokens: readonly FormatToken[], layout: TimeLayout | undefined): void {
    if (layout === undefined || this.#end - this.#at !== layout.length || !this.#readLayout(layout))
      this.#readTokens(tokens)
  }

  #readTokens(tokens: readonly FormatToken[]): void {
    const fields = this.#fields
    let seen = 0
    for (let i = 0; i < tokens.length && this.#fits; i++) {
      const token = tokens[i]!
      if (token.slot < 0) this.#expect(token.texts[0]!)
      else {
        fields[token.slot] = this.#value(token, tokens[i + 1])
        seen |= 1 << token.slot
      }
    }
    if (seen & (1 << SLOT.nanosecond)) this.nanoseconds = fields[SLOT.nanosecond]!
    if (seen & (1 << SLOT.offset)) this.offset = fields[SLOT.offset]!
    if (seen & (1 << SLOT.epoch)) this.#finish(fields[SLOT.epoch]! + (this.offset || 0))
    else this.#finish(this.#dateOf(seen) * SECONDS_PER_DAY + this.#clockOf(seen))
  }

  #field(seen: number, slot: number, otherwise: number): number {
    return seen & (1 << slot) ? this.#fields[slot]! : otherwise
  }

  #dateOf(seen: number): number {
    const short = this.#field(seen, SLOT.shortYear, 70)
    const year = this.#field(seen, SLOT.year, short + (short < PIVOT_YEAR ? 2000 : 1900))
    let days = this.#days(year, this.#field(seen, SLOT.month, 1), this.#field(seen, SLOT.day, 1))
    if (seen & (1 << SLOT.ordinalDay)) {
      const ordinal = this.#fields[SLOT.ordinalDay]!
      const counted = daysFromCivil(year, 1, ordinal)
      this.#check(ordinal >= 1 && ordinal <= 337 + daysInMonth(year, 2))
      this.#check(counted === days || !(seen & (1 << SLOT.day)))
      days = counted
    }
    if (seen & (1 << SLOT.weekday)) this.#check(this.#fields[SLOT.weekday] === weekdayOf(days))
    if (seen & (1 << SLOT.daysSinceSunday)) this.#check(this.#fields[SLOT.daysSinceSunday] === weekdayOf(days) % 7)
    return days
  }

  #clockOf(seen: number): number {
    const ofHalf = this.#field(seen, SLOT.hourOfHalf, 12)
    this.#check(ofHalf >= 1 && ofHalf <= 12)
    const hour = this.#field(seen, SLOT.hour, (ofHalf % 12) + (this.#field(seen, SLOT.half, 1) - 1) * 12)
    return this.#clock(hour, this.#field(seen, SLOT.minute, 0), this.#field(seen, SLOT.second, 0))
  }

  #value({ kind, slot, width, mark, texts }: FormatToken, next: FormatToken | undefined): number {
    switch (kind) {
      case 'name':
        return this.#name(texts)
      case 'offset':
        return this.#offset()
      case 'fraction':
        if (mark === 0 || this.#skip(mark)) return this.#fraction(next?.kind === 'number' ? width || 9 : MAX_DIGITS)
        this.#check(width === 0)
        return 0
      case 'year':
        if (this.#skip(MINUS)) return -this.#digits(4, 9)
        return this.#skip(PLUS) ? this.#digits(4, 9) : this.#digits(4, 4)
      default:
        if (mark === SPACE) this.#skip(SPACE)
        return slot === SLOT.epoch && this.#skip(MINUS) ? -this.#digits(1, width) : this.#digits(1, width)
    }
  }

  #check(holds: boolean): void {
    if (!holds) this.#fits = false
  }

  #finish(seconds: number): void {
    this.seconds = this.#fits && this.#at === this.#end ? seconds : Number.NaN
  }

  #skip(byte: number): boolean {
    if (this.#at >= this.#end || this.#data[this.#at] !== byte) return false
    this.#at++
    return true
  }

  #expect(text: Uint8Array): void {
    for (let i = 0; i < text.length; i++) this.#check(this.#skip(text[i]!))
  }

  #digits(least: number, most: number): number {
    const data = this.#data
    const start = this.#at
    const end = Math.min(this.#end, start + most)
    let value = 0
    let at = start
    for (; at < end && (data[at]! - ZERO) >>> 0 < 10; at++) value = value * 10 + data[at]! - ZERO
    this.#at = at
    this.#check(at - start >= least)
    return value
  }

  #pairAfter(byte: number): number {
    this.#check(this.#skip(byte))
    return this.#digits(2, 2)
  }

  #fraction(most: number): number {
    const start = this.#at
    const value = this.#digits(1, Math.min(most, 9))
    const place = PLACES[this.#at - start - 1] ?? 0
    while (this.#at - start < most && this.#skip(ZERO));
    return value * place
  }

  #offset(): number {
    if (this.#skip(LETTER_Z)) return 0
    const isBehind = this.#skip(MINUS)
    this.#check(isBehind || this.#skip(PLUS))
    const hours = this.#digits(2, 2)
    const start = this.#at
    const minutes = this.#skip(COLON) ? this.#digits(2, 2) : this.#digits(0, 2)
    this.#check(this.#at - start !== 1)
    const size = this.#clock(hours, minutes, this.#at > start && this.#skip(COLON) ? this.#digits(2, 2) : 0)
    return isBehind ? -size : size
  }

  #name(names: readonly Uint8Array[]): number {
    for (let index = 0; index < names.length; index++) {
      const name = names[index]!
      const length = Math.min(name.length, this.#end - this.#at)
      let i = 0
      while (i < length && (this.#data[this.#at + i]! | LOWER_CASE) === (name[i]! | LOWER_CASE)) i++
      if (i < name.length) continue
      this.#at += i
      return index + 1
    }
    this.#fits = false
    return 1
  }

  #days(year: number, month: number, day: number): number {
    this.#check(month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month))
    return daysFromCivil(year, month, day)
  }

  #clock(hour: number, minute: number, second: number): number {
    this.#check(hour < 24 && minute < 60 && second < 60)
    return hour * 3600 + minute * 60 + second
  }
}
