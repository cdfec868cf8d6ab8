import { heap } from '../../core/allocator.js'
import {
  byteSizeOf,
  type Column,
  type FixedColumn,
  fixedColumn,
  type ListColumn,
  listColumn,
} from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { take, takeInt32 } from '../../core/take.js'
import { type ListType, types } from '../../core/types.js'
import { bucketRows } from '../buckets.js'
import type { Arena } from '../scratch.js'
import { countedRows, type Keeper } from './keeper.js'

/** Keeps every value, and gives each group's as a list in the order of their rows. */
export class Collector implements Keeper {
  readonly #type: ListType
  readonly #values: Column[] = []
  readonly #groups: Column[] = []
  count = 0
  bytes = 0

  constructor(type: ListType) {
    this.#type = type
  }

  update([values]: readonly Column[], groups: Int32Array, _: number, arena: Arena): void {
    const rows = countedRows(groups, arena)
    this.add(take(values!, rows), takeInt32(groups, rows))
  }

  /** Keeps these arrays as they are. Every row has a group. */
  add(values: Column, groups: Int32Array): void {
    this.#values.push(values)
    this.#groups.push(fixedColumn(types.int32, groups))
    this.count += groups.length
    this.bytes += byteSizeOf(values) + groups.byteLength
  }

  finish(groupCount: number): ListColumn {
    const values = concatColumns(this.#type.item, this.#values)
    if (groupCount === 1) return listColumn(this.#type, Int32Array.of(0, values.length), values)
    const groups = (concatColumns(types.int32, this.#groups) as FixedColumn).values as Int32Array
    const { starts, rows } = bucketRows(groups, groupCount, heap)
    return listColumn(this.#type, starts, take(values, rows))
  }
}
