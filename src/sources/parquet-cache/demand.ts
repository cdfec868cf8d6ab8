import { allOf, type Expr } from '../../core/expr.js'
import type { NamedType } from '../../core/types.js'
import { everything } from '../../pushdown/analysis/value-set.js'
import { overlap, type Region, regionOf, without } from '../cache/region.js'
import { endedBy, type PeriodUnit, wholePeriods } from './periods.js'

/** What a scan's filters ask for. */
export interface Demand {
  /** Whole partitions, to be read from the cache. */
  readonly stored: Region
  /** Rows of periods that have not ended and rows without a date, to be read from the source. */
  readonly live: Region
}

export function demandOf(
  filters: readonly Expr[],
  partitionBy: readonly NamedType[],
  unit: PeriodUnit | undefined,
): Demand {
  const wanted = regionOf(allOf(filters), partitionBy)
  if (unit === undefined) return { stored: wanted, live: [] }
  const ended = [partitionBy.map(({ type }, i) => (i === 0 ? endedBy(Date.now(), type, unit) : everything(type)))]
  return {
    stored: overlap(wanted, ended).map((box) => box.with(0, wholePeriods(box[0]!, unit))),
    live: without(wanted, ended),
  }
}
