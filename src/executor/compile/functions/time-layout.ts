import { daysFromCivil, daysInMonth } from '../../../core/calendar.js'
import { type FormatToken, SLOT } from '../../../core/time-format.js'

/** Two digits, or a negative number where they are none. */
function pairAt(data: Uint8Array, at: number): number {
  const tens = data[at]! - 48
  const ones = data[at + 1]! - 48
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : -10_000
}

const FIXED_SLOTS: readonly number[] = [SLOT.year, SLOT.month, SLOT.day, SLOT.hour, SLOT.minute, SLOT.second]

/** A format with a date whose numbers all stand at known places, which is read without a pass over its tokens. */
export class TimeLayout {
  readonly length: number = 0
  /** Where each of `FIXED_SLOTS` starts, or -1. */
  private readonly places = new Int32Array(FIXED_SLOTS.length).fill(-1)
  /** Pairs of a place and the byte that stands there. */
  private readonly marks: Int32Array

  private constructor(tokens: readonly FormatToken[]) {
    const marks: number[] = []
    for (const { slot, width, texts } of tokens) {
      if (slot >= 0) this.places[FIXED_SLOTS.indexOf(slot)] = this.length
      for (const byte of texts[0] ?? []) marks.push(this.length++, byte)
      this.length += width
    }
    this.marks = Int32Array.from(marks)
  }

  static of(tokens: readonly FormatToken[]): TimeLayout | undefined {
    const slots = tokens.filter(({ slot }) => slot >= 0).map(({ slot }) => slot)
    const isFixed = slots.length >= 3 && FIXED_SLOTS.slice(0, slots.length).every((slot) => slots.includes(slot))
    const hasNames = tokens.some(({ kind }) => kind === 'name')
    return isFixed && slots.length <= FIXED_SLOTS.length && !hasNames ? new TimeLayout(tokens) : undefined
  }

  /** The seconds since 1970 in `length` bytes, or NaN where they do not fit. */
  read(data: Uint8Array, start: number): number {
    const { marks, places } = this
    let wrong = 0
    for (let i = 0; i < marks.length; i += 2) wrong |= data[start + marks[i]!]! ^ marks[i + 1]!
    const year = pairAt(data, start + places[0]!) * 100 + pairAt(data, start + places[0]! + 2)
    const month = pairAt(data, start + places[1]!)
    const day = pairAt(data, start + places[2]!)
    const hour = places[3]! < 0 ? 0 : pairAt(data, start + places[3]!)
    const minute = places[4]! < 0 ? 0 : pairAt(data, start + places[4]!)
    const second = places[5]! < 0 ? 0 : pairAt(data, start + places[5]!)
    if (wrong !== 0 || (year | hour | minute | second) < 0 || hour > 23 || minute > 59 || second > 59) return Number.NaN
    if (month < 1 || month > 12 || day < 1 || (day > 28 && day > daysInMonth(year, month))) return Number.NaN
    return daysFromCivil(year, month, day) * 86_400 + (hour * 3600 + minute * 60 + second)
  }
}
