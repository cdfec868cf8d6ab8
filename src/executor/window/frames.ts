import type { Allocator } from '../../core/allocator.js'
import { bitmapBytes, getBit } from '../../core/bitmap.js'

/** Row `i` sees rows `starts[i]` up to `ends[i]`. Among frames that are not empty, no end is before an earlier one. */
export interface Frames {
  readonly starts: Int32Array
  readonly ends: Int32Array
}

/** How many rows on either side of a row its result depends on. */
export interface Reach {
  readonly before: number
  readonly after: number
}

function frameRows({ starts, ends }: Frames, first: number, last: number, before: number, after: number): void {
  for (let row = first; row < last; row++) {
    starts[row] = row - first > before ? row - before : first
    ends[row] = last - row > after ? row + after + 1 : last
  }
}

/** Partition `i` is rows `partitions[i]` up to `partitions[i + 1]`. */
export function rowFrames(partitions: Int32Array, reach: Reach, memory: Allocator): Frames {
  const length = partitions.at(-1)!
  const frames = { starts: memory.allocate(Int32Array, length), ends: memory.allocate(Int32Array, length) }
  const [before, after] = [Math.min(reach.before, length) | 0, Math.min(reach.after, length) | 0]
  for (let i = 1; i < partitions.length; i++) frameRows(frames, partitions[i - 1]!, partitions[i]!, before, after)
  return frames
}

function countBefore(validity: Uint8Array, before: Int32Array): void {
  before[0] = 0
  for (let row = 1, count = 0; row < before.length; row++) before[row] = count += getBit(validity, row - 1)
}

/** How many values that are not null each frame has. */
export function frameCounts(validity: Uint8Array | undefined, { starts, ends }: Frames, memory: Allocator): Int32Array {
  const counts = memory.allocate(Int32Array, starts.length)
  if (validity === undefined) {
    for (let row = 0; row < counts.length; row++) counts[row] = ends[row]! - starts[row]!
    return counts
  }
  const before = memory.allocate(Int32Array, counts.length + 1)
  countBefore(validity, before)
  for (let row = 0; row < counts.length; row++) counts[row] = before[ends[row]!]! - before[starts[row]!]!
  return counts
}

/** The validity of the rows whose count is at least `needed`. */
export function enoughSamples(counts: Int32Array, needed: number, memory: Allocator): Uint8Array | undefined {
  const least = Math.min(needed, counts.length + 1) | 0
  let validity: Uint8Array | undefined
  for (let row = 0; row < counts.length; row++) {
    if (counts[row]! >= least) continue
    validity ??= memory.allocate(Uint8Array, bitmapBytes(counts.length)).fill(0xff)
    validity[row >>> 3]! &= ~(1 << (row & 7))
  }
  return validity
}
