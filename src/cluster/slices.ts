import { floorDivMod } from '../core/calendar.js'
import { fail } from '../core/errors.js'
import { ticksInDay } from '../core/period.js'
import type { DataType } from '../core/types.js'
import { including, point, type ValueSet, valueSet } from '../pushdown/analysis/value-set.js'
import { type PeriodUnit, periodName, wholePeriods } from '../sources/parquet-cache/periods.js'

/** The rows of one job. */
export interface Slice {
  readonly name: string
  /** The least and the greatest stored value. Without them, the slice is the rows whose date is null. */
  readonly bounds: readonly [bigint, bigint] | undefined
}

const MAX_SLICES = 100_000

export const isBounded = ({ intervals }: ValueSet): boolean => intervals.every(({ low, high }) => low && high)

/** One slice for each period that has some of these values, in order. The set must be bounded. */
export function slicesOf({ type, intervals, hasNull }: ValueSet, unit: PeriodUnit): Slice[] {
  const slices: Slice[] = hasNull ? [{ name: 'null', bounds: undefined }] : []
  for (const { low, high } of intervals) {
    const last = high!.value as bigint
    for (let first = low!.value as bigint; first <= last; ) {
      const period = wholePeriods(valueSet(type, [point(first)], false), unit).intervals[0]?.high?.value
      const end = typeof period === 'bigint' && period >= first && period < last ? period : last
      const name = periodName(floorDivMod(first, ticksInDay(type))[0], unit)
      const start = slices.at(-1)?.name === name ? slices.pop()!.bounds![0] : first
      if (slices.push({ name, bounds: [start, end] }) > MAX_SLICES) {
        fail('LIMIT_EXCEEDED', `The range has over ${MAX_SLICES} slices. Narrow it, or choose a longer "timeUnit".`)
      }
      first = end + 1n
    }
  }
  return slices
}

export const valuesIn = (bounds: Slice['bounds'], type: DataType): ValueSet =>
  valueSet(type, bounds ? [{ low: including(bounds[0]), high: including(bounds[1]) }] : [], !bounds)
