import { SECONDS_PER_DAY } from './calendar.js'
import { FIXED_OFFSET } from './types.js'

/** A day's offsets. Without a transition they are equal. */
interface DayOffsets {
  readonly day: number
  readonly before: number
  readonly transition: number
  readonly after: number
}

/** The reach of `Date`, and so of `Intl`. */
const MAX_SECONDS = 8.64e12
const MAX_CACHED_DAYS = 1 << 17
const RECENT_DAYS = 1 << 15
const OFFSET = /GMT(?:([+\u2212-])(\d+):(\d+)(?::(\d+))?)?/

/** Converts between UTC and a zone's wall clock. Both are whole seconds since 1970. Get one from {@link timeZoneOf}. */
export class TimeZone {
  private format: Intl.DateTimeFormat | undefined
  private readonly days = new Map<number, DayOffsets>()
  /** A table in front of `days`, since hashing costs more than all else on a row. */
  private readonly recent = Array<DayOffsets | undefined>(RECENT_DAYS).fill(undefined)
  private readonly fixedOffset: number | undefined

  constructor(readonly name: string) {
    this.fixedOffset = name === 'UTC' ? 0 : FIXED_OFFSET.test(name) ? parseOffset(`GMT${name}`) : undefined
  }

  /** The seconds by which the wall clock is ahead of UTC at an instant. */
  offsetAt(utc: number): number {
    if (this.fixedOffset !== undefined) return this.fixedOffset
    const { before, transition, after } = this.offsetsOn(Math.floor(utc / SECONDS_PER_DAY))
    return utc < transition ? before : after
  }

  toWall(utc: number): number {
    return utc + this.offsetAt(utc)
  }

  /** The instant of a reading: the earlier where it occurs twice, and as far past the jump where clocks skip it. */
  toUtc(wall: number): number {
    return this.instantsOf(wall)[0] ?? wall - this.offsetAt(wall - SECONDS_PER_DAY)
  }

  /** When the clock shows this reading, in order: never if it was skipped, twice if it was repeated. */
  instantsOf(wall: number): number[] {
    const first = wall - this.offsetAt(wall - SECONDS_PER_DAY)
    const second = wall - this.offsetAt(wall + SECONDS_PER_DAY)
    return (first === second ? [first] : [first, second]).filter((utc) => this.toWall(utc) === wall)
  }

  /** The instant of a reading, or NaN where clocks show it twice or never. */
  onlyInstantOf(wall: number): number {
    if (this.fixedOffset !== undefined) return wall - this.fixedOffset
    const offset = this.offsetAt(wall - SECONDS_PER_DAY)
    if (offset === this.offsetAt(wall + SECONDS_PER_DAY)) return wall - offset
    const instants = this.instantsOf(wall)
    return instants.length === 1 ? instants[0]! : Number.NaN
  }

  /** The instant at which the offset changes, given that it does within a day of this time. */
  changeNear(seconds: number): number {
    const day = Math.floor(seconds / SECONDS_PER_DAY)
    const days = [day - 1, day, day + 1].map((near) => this.offsetsOn(near))
    return days.find(({ before, after }) => before !== after)!.transition
  }

  private offsetsOn(day: number): DayOffsets {
    const slot = day & (RECENT_DAYS - 1)
    if (this.recent[slot]?.day !== day) this.recent[slot] = this.days.get(day) ?? this.learnDay(day)
    return this.recent[slot]!
  }

  private learnDay(day: number): DayOffsets {
    let start = day * SECONDS_PER_DAY
    let transition = start + SECONDS_PER_DAY
    const before = this.days.get(day - 1)?.after ?? this.askIntl(start)
    const after = this.askIntl(transition)
    while (before !== after && transition - start > 1) {
      const middle = Math.floor((start + transition) / 2)
      if (this.askIntl(middle) === before) start = middle
      else transition = middle
    }
    if (this.days.size === MAX_CACHED_DAYS) this.days.clear()
    const offsets = { day, before, transition, after }
    this.days.set(day, offsets)
    return offsets
  }

  private askIntl(utc: number): number {
    this.format ??= new Intl.DateTimeFormat('en-US', { timeZone: this.name, timeZoneName: 'longOffset' })
    return parseOffset(this.format.format(Math.max(-MAX_SECONDS, Math.min(MAX_SECONDS, utc)) * 1000))
  }
}

function parseOffset(text: string): number {
  const [, sign = '+', hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text)!
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)
  return sign === '+' ? size : -size
}

const zones = new Map<string, TimeZone>()

/** The zone with an IANA name. Without one it is UTC, whose wall clock is the stored value. */
export function timeZoneOf(name = 'UTC'): TimeZone {
  if (!zones.has(name)) zones.set(name, new TimeZone(name))
  return zones.get(name)!
}
