import type { Allocator } from '../core/allocator.js'
import { isValid } from '../core/bitmap.js'
import { type Column, fixedColumn, type ListColumn } from '../core/column.js'
import { sliceColumn } from '../core/slice.js'
import { types } from '../core/types.js'
import { ascending, type KeyColumn, sortRows } from './sort/order.js'

/** The items of these lists and no others. */
export const itemsOf = ({ items, offsets, length }: ListColumn): Column =>
  sliceColumn(items, offsets[0]!, offsets[length]!)

/** For each of `itemsOf`, its list's label or, without labels, its row. Items under a null get -1. */
export function ownersOf(
  { offsets, length, validity }: ListColumn,
  memory: Allocator,
  labels?: Int32Array,
): Int32Array {
  const first = offsets[0]!
  const owners = memory.allocate(Int32Array, offsets[length]! - first)
  for (let row = 0, at = 0; row < length; row++) {
    const owner = isValid(validity, row) ? (labels === undefined ? row : labels[row]!) : -1
    for (const end = offsets[row + 1]! - first; at < end; at++) owners[at] = owner
  }
  return owners
}

/** The positions among `itemsOf` that put each list in order. */
export function sortedItems(lists: ListColumn, direction: Omit<KeyColumn, 'column'>, memory: Allocator): Int32Array {
  const owners = fixedColumn(types.int32, ownersOf({ ...lists, validity: undefined }, memory))
  return sortRows([ascending(owners), { ...direction, column: itemsOf(lists) }], owners.length, owners.length, memory)
}
