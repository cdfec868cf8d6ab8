import { type Column, fixedColumn, viewAs } from '../../core/column.js'
import { take, takeInt32 } from '../../core/take.js'
import { types } from '../../core/types.js'
import { Grouper } from '../hash/grouper.js'
import type { Arena } from '../scratch.js'
import { atLeast, countedRows, type Keeper } from './keeper.js'

const EXPECTED_ROWS = 1 << 17

/** Pairs are numbered by first appearance, so a pair is new where it has the next number. */
function countNew(counts: Int32Array, groups: Int32Array, pairs: Int32Array, next: number): void {
  for (let row = 0; row < groups.length; row++) {
    if (pairs[row] !== next) continue
    next++
    counts[groups[row]! * 2]!++
  }
}

/** Counts each group's distinct values, null among them. */
export class DistinctCounter implements Keeper {
  readonly #pairs = new Grouper(2, EXPECTED_ROWS)
  /** As int64. */
  #counts = new Int32Array(0)

  get bytes(): number {
    return this.#pairs.bytes + this.#counts.byteLength
  }

  update([values]: readonly Column[], all: Int32Array, groupCount: number, arena: Arena): void {
    const rows = countedRows(all, arena)
    if (rows.length === 0) return
    const groups = takeInt32(all, rows, arena)
    const columns = [fixedColumn(types.int32, groups), rows.length < all.length ? take(values!, rows, arena) : values!]
    const known = this.#pairs.count
    this.#counts = atLeast(Int32Array, this.#counts, groupCount * 2)
    countNew(this.#counts, groups, this.#pairs.add({ length: rows.length, columns }, arena), known)
  }

  finish(groupCount: number): Column {
    const counts = atLeast(Int32Array, this.#counts, groupCount * 2).subarray(0, groupCount * 2)
    return fixedColumn(types.int64, viewAs(BigInt64Array, counts))
  }

  close(): void {
    this.#pairs.close()
  }
}
