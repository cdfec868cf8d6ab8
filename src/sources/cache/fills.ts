import { valueKey } from '../../core/expr-key.js'
import type { Scalar } from '../../core/scalar.js'
import type { NamedType } from '../../core/types.js'
import { around, holds, overlap, type Region, without } from './region.js'

export interface Partition {
  readonly values: readonly Scalar[]
  /** Where its rows lie in each column of its fill. */
  readonly start: number
  readonly end: number
  /** Of its keys. */
  readonly digest: string
}

/**
 * What one query to the source gave. All fills that cover a partition agree on its keys, so their columns line up.
 * {@link withFill} keeps that true.
 */
export interface Fill {
  readonly id: string
  /** When the source was asked, in milliseconds. */
  readonly time: number
  /** What it answers for. A partition that is covered and not listed has no rows. */
  readonly region: Region
  readonly columns: readonly string[]
  /** In ascending order. */
  readonly partitions: readonly Partition[]
}

/** -0 and 0 are one partition. */
export const idOf = ({ values }: Partition): string => valueKey(values.map((value) => (value === 0 ? 0 : value)))

/** The part of a region in which no fill has this column. */
export function missingOf(fills: readonly Fill[], column: string, region: Region): Region {
  return without(
    region,
    fills.flatMap((fill) => (fill.columns.includes(column) ? fill.region : [])),
  )
}

/** The fill without a region, or none where nothing is left of it. */
export function shrink(fill: Fill, removed: Region): Fill[] {
  const region = without(fill.region, removed)
  const partitions = fill.partitions.filter(({ values }) => holds(region, values))
  return region.length > 0 ? [{ ...fill, region, partitions }] : []
}

/** Puts a fill first. Older ones lose the partitions whose keys have changed since, and `changed` says if any did. */
export function withFill(
  fills: readonly Fill[],
  fresh: Fill,
  partitionColumns: readonly NamedType[],
): { fills: Fill[]; changed: boolean } {
  let changed = false
  const kept = fills.flatMap((fill) => {
    const shared = overlap(fill.region, fresh.region)
    const differing = shared.length > 0 ? differences(fill, fresh, shared) : []
    if (differing.length === 0) return [fill]
    changed = true
    return shrink(fill, overlap(shared, around(differing, partitionColumns)))
  })
  return { fills: [fresh, ...kept], changed }
}

/** The partitions of a region that have other keys in two fills, or rows in only one. */
function differences(a: Fill, b: Fill, region: Region): (readonly Scalar[])[] {
  const unmatched = new Map<string, readonly Scalar[]>()
  for (const partition of [...a.partitions, ...b.partitions]) {
    if (!holds(region, partition.values)) continue
    const key = idOf(partition) + partition.digest
    if (!unmatched.delete(key)) unmatched.set(key, partition.values)
  }
  return [...unmatched.values()]
}
