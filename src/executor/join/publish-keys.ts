import type { Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import type { JoinKeys } from '../../core/join-keys.js'
import { sortedDistinct } from '../../core/scalar.js'
import type { JoinTable } from './build.js'

/** More keys than this cost more to send than they save. */
const MAX_SENT_KEYS = 100_000

/** Tells the scans on the other side of a join which values one key column holds. */
export function publishKeys(slot: number, column: Column, { keyCount, buckets }: JoinTable, joinKeys: JoinKeys): void {
  if (keyCount > MAX_SENT_KEYS) {
    joinKeys.publish(slot, undefined)
    return
  }
  const keyAt = (_: unknown, key: number) =>
    scalarAt(column, buckets === undefined ? key : buckets.rows[buckets.starts[key]!]!)
  joinKeys.publishValues(slot, () => sortedDistinct(Array.from({ length: keyCount }, keyAt)))
}
