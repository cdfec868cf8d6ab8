import { fail } from '../errors.js'
import { call, type Expr } from '../expr.js'
import { type FormatToken, SLOT, shows, tokensOf } from '../time-format.js'
import { type DataType, types, zoneOf } from '../types.js'
import { describe, type One } from './rule.js'
import { oneOf } from './temporal.js'
import { atWallClock } from './wall-clock.js'

export interface Parsing {
  readonly type: DataType
  /** Without one, the text is ISO 8601. */
  readonly format: string | undefined
  readonly strict: boolean
}

/** What a format lacks to give one value of a type. */
function gapIn(tokens: readonly FormatToken[], type: DataType): string | undefined {
  if (shows(tokens, SLOT.isoYear, SLOT.week)) return 'to do without %G and %V'
  if (shows(tokens, SLOT.hourOfHalf) !== shows(tokens, SLOT.half)) return '%I and %p together'
  if (shows(tokens, SLOT.epoch)) return undefined
  if (type.kind === 'time') return shows(tokens, SLOT.hour, SLOT.hourOfHalf) ? undefined : 'an hour'
  if (!shows(tokens, SLOT.year, SLOT.shortYear)) return 'a year'
  return shows(tokens, SLOT.day) && !shows(tokens, SLOT.month) ? 'a month' : undefined
}

export const temporalFormatRules = {
  'dt.strftime'([arg]: One, options: { readonly format: string }): Expr {
    const value = oneOf('dt.strftime', arg, types.datetime(), types.date, types.time)
    const tokens = tokensOf(options.format)
    const lacksDate = value.type.kind === 'time' && tokens.some(({ slot }) => slot >= 0 && slot < SLOT.hour)
    if (lacksDate || (shows(tokens, SLOT.offset) && zoneOf(value.type) === undefined)) {
      fail('TYPE_MISMATCH', `"${options.format}" shows a date or a zone that ${describe(arg)} lacks. Leave that out.`)
    }
    return call('formatTemporal', [value], types.string, options)
  },
  'str.toTemporal'([arg]: One, { type, format, strict }: Parsing): Expr {
    const text = oneOf(`Reading a ${type.kind}`, arg, types.string)
    if (format === undefined) return call('cast', [text], type, { strict })
    const tokens = tokensOf(format)
    const gap = gapIn(tokens, type)
    if (gap) fail('INVALID_ARGUMENT', `To read a ${type.kind}, the format "${format}" needs ${gap}.`)
    const parse = (result: DataType) => call('parseTemporal', [text], result, { format, strict })
    if (type.kind !== 'datetime') return parse(type)
    if (shows(tokens, SLOT.offset, SLOT.epoch)) return parse(types.datetime(type.unit, type.timeZone ?? 'UTC'))
    const otherwise = strict ? 'raise' : 'null'
    return atWallClock(parse(types.datetime(type.unit)), type, { ambiguous: otherwise, nonExistent: otherwise })
  },
}
