import { isValid, newBitmap, setBit } from '../../../core/bitmap.js'
import { SECONDS_PER_DAY } from '../../../core/calendar.js'
import { arrayTypeOf, fixedColumn, viewAs } from '../../../core/column.js'
import { scalarAt } from '../../../core/column-scalars.js'
import { tryParseScalar } from '../../../core/scalar-text.js'
import { tokensOf } from '../../../core/time-format.js'
import { timeZoneOf } from '../../../core/time-zone.js'
import { type DataType, zoneOf } from '../../../core/types.js'
import type { ColumnLowering, Lowerings } from '../lowering.js'
import { formatTemporal } from './format-temporal.js'
import { entriesOf } from './rows.js'
import { ticksPerSecond, writeTicks } from './ticks.js'
import { TimeLayout } from './time-layout.js'
import { TimeReader } from './time-reader.js'

const reader = new TimeReader()

/** Stores what was just read. False where it did not fit the form, or the type cannot hold it exactly. */
function storeFor(type: DataType, isIso: boolean): (words: Int32Array, row: number) => boolean {
  if (type.kind === 'date') {
    return (words, row) => {
      const days = Math.floor(reader.seconds / SECONDS_PER_DAY)
      words[row] = days
      return words[row] === days
    }
  }
  const perSecond = ticksPerSecond(type)
  const zone = timeZoneOf(isIso ? zoneOf(type) : undefined)
  const isTime = type.kind === 'time'
  return (words, row) => {
    const { seconds, offset, nanoseconds } = reader
    const rest = nanoseconds === 0 ? 0 : nanoseconds / (1e9 / perSecond)
    if (Number.isNaN(seconds) || !Number.isInteger(rest)) return false
    if (isTime)
      return writeTicks(words, row, seconds - Math.floor(seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY, 1e9, rest)
    return writeTicks(
      words,
      row,
      Number.isNaN(offset) ? zone.onlyInstantOf(seconds) : seconds - offset,
      perSecond,
      rest,
    )
  }
}

/** Reads dates, times or datetimes in a format or, without one, as a cast does. */
export function parseTemporal(type: DataType, format: string | undefined, strict: boolean): ColumnLowering['columns'] {
  const tokens = format === undefined ? undefined : tokensOf(format)
  const layout = tokens && TimeLayout.of(tokens)
  const store = storeFor(type, tokens === undefined)
  const [hasDate, hasTime] = [type.kind !== 'time', type.kind !== 'date']
  return ([column], { length, arena, validity, reject }) => {
    const { entries, indices } = entriesOf(column!)
    const { offsets, data } = entries
    const values = arena.allocate(arrayTypeOf(type), length)
    const words = viewAs(Int32Array, values)
    const found = strict ? undefined : newBitmap(length, false)
    const readRare = (row: number): boolean => {
      const ticks = tryParseScalar(scalarAt(column!, row) as string, type) as bigint | undefined
      if (ticks !== undefined) values[row] = hasTime ? ticks : Number(ticks)
      return ticks !== undefined
    }
    for (let row = 0; row < length; row++) {
      if (!isValid(validity, row)) continue
      const entry = indices ? indices[row]! : row
      reader.start(data, offsets[entry]!, offsets[entry + 1]!)
      if (tokens) reader.readFormat(tokens, layout)
      else reader.readIso(hasDate, hasTime)
      // Years with a sign and the time 24:00 are left to the general parser.
      const mayBeRare = !tokens && Number.isNaN(reader.seconds) && (!hasDate || data[offsets[entry]!]! < 48)
      if (!(mayBeRare ? readRare(row) : store(words, row))) {
        if (strict) reject(row)
      } else if (found) setBit(found, row)
    }
    return fixedColumn(type, values, found)
  }
}

export const temporalText: Lowerings<'formatTemporal' | 'parseTemporal'> = {
  formatTemporal: ({ args, options }) => ({ columns: formatTemporal(args[0]!.type, options.format) }),
  parseTemporal: ({ type, options: { format, strict } }) => ({
    columns: parseTemporal(type, format, strict),
    explain: () => [
      'INVALID_VALUE',
      `the text is no ${type.kind} of the form "${format}". Filter such rows out, or pass { strict: false } to get null`,
    ],
  }),
}
