import type { Allocator } from '../core/allocator.js'

/** The rows of bucket `b` are `rows[starts[b]]` up to `rows[starts[b + 1]]`, in ascending order. */
export interface Buckets {
  readonly starts: Int32Array
  readonly rows: Int32Array
}

/** A counting sort of rows by their bucket, a number below `count`. */
export function bucketRows(buckets: Int32Array, count: number, memory: Allocator): Buckets {
  // Counted two places on, so that filling moves each start into its own place.
  const starts = memory.allocate(Int32Array, count + 2).fill(0)
  for (let row = 0; row < buckets.length; row++) starts[buckets[row]! + 2]!++
  for (let bucket = 2; bucket < starts.length; bucket++) starts[bucket]! += starts[bucket - 1]!
  const rows = memory.allocate(Int32Array, buckets.length)
  for (let row = 0; row < buckets.length; row++) rows[starts[buckets[row]! + 1]!++] = row
  return { starts: starts.subarray(0, count + 1), rows }
}
