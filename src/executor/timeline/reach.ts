import { type Allocator, heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import type { Column } from '../../core/column.js'
import { atOrBefore, copyPoint, newPoints, type Points, pointsOf } from './points.js'

/** A binary tree over the places of a timeline. Each node holds the latest end of the intervals below it. */
export interface Reach {
  /** The node of place 0. Node `n` has the children `2n` and `2n + 1`. */
  readonly firstLeaf: number
  readonly ends: Points
}

export function reachOf(column: Column, rows: Int32Array, memory: Allocator): Reach {
  const firstLeaf = 2 ** Math.ceil(Math.log2(rows.length))
  const given = pointsOf(column, heap)
  const ends = newPoints(firstLeaf * 2, memory)
  // Above every point, NaN too, which is what an interval without an end keeps.
  ends.coarse.fill(Infinity)
  ends.fine.fill(1)
  for (let place = 0; place < rows.length; place++) {
    if (isValid(column.validity, rows[place]!)) copyPoint(given, rows[place]!, ends, firstLeaf + place)
  }
  fillParents(ends, firstLeaf)
  return { firstLeaf, ends }
}

function fillParents(ends: Points, firstLeaf: number): void {
  for (let node = firstLeaf - 1; node > 0; node--) {
    copyPoint(ends, 2 * node + Number(atOrBefore(ends, 2 * node, ends, 2 * node + 1)), ends, node)
  }
}

/** The last place from `first` up to `end` whose interval has not ended before the row's point, or -1. */
export function lastReaching(
  { firstLeaf, ends }: Reach,
  first: number,
  end: number,
  points: Points,
  row: number,
): number {
  if (end <= first) return -1
  let node = firstLeaf + end - 1
  for (let height = 0; !atOrBefore(points, row, ends, node); ) {
    if ((node << height) - firstLeaf <= first) return -1
    // On to the subtree just before this one, or to its parent where that ends at the same place.
    node--
    if ((node & 1) === 0) continue
    node >>= 1
    height++
  }
  while (node < firstLeaf) node = 2 * node + Number(atOrBefore(points, row, ends, 2 * node + 1))
  return node - firstLeaf < first ? -1 : node - firstLeaf
}
