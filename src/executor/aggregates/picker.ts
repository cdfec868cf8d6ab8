import { isValid } from '../../core/bitmap.js'
import { byteSizeOf, type Column } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { sliceColumn } from '../../core/slice.js'
import { take, takeOrNull } from '../../core/take.js'
import type { DataType } from '../../core/types.js'
import { type RowOrder, rowOrder } from '../compile/row-order.js'
import type { Keeper } from './keeper.js'

export type PickName = 'first' | 'last' | 'min' | 'max'

/** Candidates beyond two for each group that are kept before the beaten ones are dropped. */
const SPARE_CANDIDATES = 256

/** The first row of the only group whose value no other beats, or -1. */
function bestRow({ validity }: Column, groups: Int32Array, order: RowOrder, sign: number): number {
  let best = -1
  for (let row = 0; row < groups.length; row++) {
    if (groups[row] === 0 && isValid(validity, row) && (best < 0 || order(row, best) * sign > 0)) best = row
  }
  return best
}

/** Keeps one value of any type for each group: the best of each batch, and from time to time the best of those. */
export class Picker implements Keeper {
  readonly #fn: PickName
  readonly #type: DataType
  #values: Column[] = []
  #groups: Int32Array[] = []
  #count = 0
  /** For each group, one more than its best row in the batch at hand. Between batches it is 0, or -1 once settled. */
  #best = new Int32Array(0)
  /** The groups that have their first value, and need no further look. */
  #settled = 0
  bytes = 0

  constructor(fn: PickName, type: DataType) {
    this.#fn = fn
    this.#type = type
  }

  update([values]: readonly Column[], groups: Int32Array, groupCount: number): void {
    if (groupCount > this.#best.length) {
      const best = new Int32Array(groupCount * 2)
      best.set(this.#best)
      this.bytes += best.byteLength - this.#best.byteLength
      this.#best = best
    }
    if (this.#fn === 'first' && this.#settled === groupCount) return
    if (groupCount === 1) this.#keepOnly(values!, groups)
    else this.#keepBest(values!, groups)
    if (this.#count > groupCount * 2 + SPARE_CANDIDATES) this.#compact()
  }

  #keepOnly(values: Column, groups: Int32Array): void {
    const fn = this.#fn
    const atEnd = fn === 'first' ? groups.indexOf(0) : fn === 'last' ? groups.lastIndexOf(0) : undefined
    const row = atEnd ?? bestRow(values, groups, rowOrder(values, values), fn === 'max' ? 1 : -1)
    if (row >= 0) this.#keepBest(sliceColumn(values, row, row + 1), groups.subarray(row, row + 1))
  }

  #keepBest(values: Column, groups: Int32Array): void {
    const [best, fn] = [this.#best, this.#fn]
    const order = fn === 'min' || fn === 'max' ? rowOrder(values, values) : undefined
    const rows = order ? values.validity : undefined
    const sign = fn === 'max' ? 1 : -1
    const touched = new Int32Array(Math.min(values.length, best.length))
    let count = 0
    for (let row = 0; row < values.length; row++) {
      const group = groups[row]!
      if (group < 0 || !isValid(rows, row)) continue
      const held = best[group]!
      if (held === 0) touched[count++] = group
      if (held === 0 || (order ? order(row, held - 1) * sign > 0 : fn === 'last')) best[group] = row + 1
    }
    if (count === 0) return
    const winners = new Int32Array(count)
    for (let i = 0; i < count; i++) {
      winners[i] = best[touched[i]!]! - 1
      best[touched[i]!] = fn === 'first' ? -1 : 0
    }
    this.#values.push(take(values, winners))
    this.#groups.push(touched.slice(0, count))
    this.#count += count
    this.#settled += count
    this.bytes += byteSizeOf(this.#values.at(-1)!) + count * 4
  }

  #compact(): void {
    const values = concatColumns(this.#type, this.#values)
    const groups = new Int32Array(this.#count)
    this.#count = 0
    for (const part of this.#groups) {
      groups.set(part, this.#count)
      this.#count += part.length
    }
    ;[this.#values, this.#groups, this.#count, this.bytes] = [[], [], 0, this.#best.byteLength]
    this.#best.fill(0)
    this.#settled = 0
    this.#keepBest(values, groups)
  }

  finish(groupCount: number): Column {
    this.#compact()
    const rows = new Int32Array(groupCount).fill(-1)
    const groups = this.#groups[0] ?? []
    for (let row = 0; row < groups.length; row++) rows[groups[row]!] = row
    return takeOrNull(this.#values[0] ?? concatColumns(this.#type, []), rows)
  }
}
