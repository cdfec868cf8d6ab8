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
import { bucketRows, tally } from '../buckets.js'
import type { Arena } from '../scratch.js'
import { countedRows, type Keeper } from './keeper.js'

function scatter(values: Float64Array, groups: Int32Array, starts: Int32Array, target: Float64Array): void {
  for (let row = 0; row < groups.length; row++) target[starts[groups[row]! + 1]!++] = values[row]!
}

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
    if (rows.length < groups.length) this.add(take(values!, rows), takeInt32(groups, rows))
    else this.add(concatColumns(values!.type, [values!]), groups.slice())
  }

  /** Keeps these arrays as they are. Every row has a group. */
  add(values: Column, groups: Int32Array): void {
    this.#values.push(values)
    this.#groups.push(fixedColumn(types.int32, groups))
    this.count += groups.length
    this.bytes += byteSizeOf(values) + groups.byteLength
  }

  /** Quantiles read floats, which go straight to their places without a list of rows in between. */
  #finishFloats(groupCount: number): ListColumn {
    const groups = (this.#groups as FixedColumn[]).map(({ values }) => values as Int32Array)
    const [starts, items] = [new Int32Array(groupCount + 2), new Float64Array(this.count)]
    for (const part of groups) tally(part, starts)
    for (let group = 2; group < starts.length; group++) starts[group]! += starts[group - 1]!
    for (const [i, part] of groups.entries()) {
      scatter((this.#values[i] as FixedColumn).values as Float64Array, part, starts, items)
    }
    return listColumn(this.#type, starts.subarray(0, groupCount + 1), fixedColumn(types.float64, items))
  }

  finish(groupCount: number): ListColumn {
    const plainFloats = this.#type.item.kind === 'float64' && this.#values.every(({ validity }) => !validity)
    if (plainFloats && groupCount > 1) return this.#finishFloats(groupCount)
    const values = concatColumns(this.#type.item, this.#values)
    if (groupCount === 1) return listColumn(this.#type, Int32Array.of(0, values.length), values)
    const groups = (concatColumns(types.int32, this.#groups) as FixedColumn).values as Int32Array
    const { starts, rows } = bucketRows(groups, groupCount, heap)
    return listColumn(this.#type, starts, take(values, rows))
  }
}
