import type { Allocator } from '../../core/allocator.js'
import { bothValid, isValid } from '../../core/bitmap.js'
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  fixedColumn,
  type ListColumn,
  type StructColumn,
  viewAs,
  withValidity,
} from '../../core/column.js'
import { checkOffset } from '../../core/copy-bytes.js'
import { sliceColumn } from '../../core/slice.js'
import { types } from '../../core/types.js'
import type { KeyWords } from './key-words.js'

export type Leaf = Exclude<Column, StructColumn>

/** Keys without structs. A struct becomes a column that tells whether it is null, and its fields, null where it is. */
export function leavesOf(columns: readonly Column[], memory: Allocator): Leaf[] {
  return columns.flatMap((column) => {
    if (column.layout !== 'struct') return [column]
    const { length, validity, children } = column
    const fields = children.map((child) => withValidity(child, bothValid(child.validity, validity, length, memory)))
    return [fixedColumn(types.int32, new Int32Array(length), validity), ...leavesOf(fields, memory)]
  })
}

/** Writes, every `stride` words from `at`, whether a row is valid and then its words, or zeros for a null. */
function interleave({ words, width, validity }: KeyWords, out: Int32Array, at: number, stride: number): void {
  for (let row = 0, from = 0, to = at; to < out.length; row++, to += stride) {
    const mask = isValid(validity, row) ? -1 : 0
    out[to] = mask
    for (let k = 1; k <= width; k++) out[to + k] = words[from++]! & mask
  }
}

/** Lists and maps as byte strings, which are equal exactly where the words of their items are. */
export function listsAsBytes(
  { offsets, items, length, validity }: ListColumn,
  encode: (items: Column) => readonly KeyWords[],
  memory: Allocator,
): BytesColumn {
  const [first, last] = [offsets[0]!, offsets[length]!]
  const leaves = encode(sliceColumn(items, first, last))
  const stride = leaves.reduce((total, { width }) => total + width + 1, 0)
  const words = memory.allocate(Int32Array, checkOffset((last - first) * stride * 4) / 4)
  let at = 0
  for (const leaf of leaves) {
    interleave(leaf, words, at, stride)
    at += leaf.width + 1
  }
  const places = memory.allocate(Int32Array, length + 1)
  for (let row = 0; row <= length; row++) places[row] = (offsets[row]! - first) * stride * 4
  return bytesColumn(types.binary, places, viewAs(Uint8Array, words), validity)
}
