import { getBit } from '../../core/bitmap.js'
import type { ArrayType, Column, Values } from '../../core/column.js'
import type { Arena } from '../scratch.js'

/** An aggregate whose state is kept by TypeScript, since it is more than one number for each group. */
export interface Keeper {
  readonly bytes: number
  /** `groups` has each row's group, or -1 where the row does not count. */
  update(args: readonly Column[], groups: Int32Array, groupCount: number, arena: Arena): void
  /** A column on the heap with a row for each group. */
  finish(groupCount: number): Column
  close?(): void
}

/** The groups, with -1 on the rows whose bit is clear. */
export function onlyWhere(groups: Int32Array, bits: Uint8Array | undefined, arena: Arena): Int32Array {
  if (bits === undefined) return groups
  const kept = arena.allocate(Int32Array, groups.length)
  for (let row = 0; row < kept.length; row++) kept[row] = groups[row]! | (getBit(bits, row) - 1)
  return kept
}

/** The array itself if it has this length, or else a longer copy that ends in zeros. */
export function atLeast<Array extends Values>(Type: ArrayType<Array>, array: Array, length: number): Array {
  if (array.length >= length) return array
  const longer = new Type(Math.max(length, array.length * 2))
  longer.set(array as never)
  return longer
}

/** The numbers of the rows that have a group. */
export function countedRows(groups: Int32Array, arena: Arena): Int32Array {
  const rows = arena.allocate(Int32Array, groups.length)
  let count = 0
  for (let row = 0; row < groups.length; row++) {
    rows[count] = row
    count += ~groups[row]! >>> 31
  }
  return rows.subarray(0, count)
}
