import { type Allocator, heap } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { takeAllOrNull, takeBatch } from '../../core/take.js'
import type { Buckets } from '../buckets.js'
import { dropNulls, keyFinder } from '../hash/grouper.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator, type OperatorContext } from '../pipeline/operator.js'
import { allValid, type JoinTable } from './build.js'

/** Which probe rows come out: once per match, that or once with nulls, once if any match, once if none, or never. */
export type ProbeMode = 'inner' | 'outer' | 'semi' | 'anti' | 'mark'

export interface ProbeOptions {
  readonly table: JoinTable
  /** The build side's columns to give, after the probe side's. */
  readonly payload: Batch
  /** Positions among the probe side's columns. */
  readonly keys: readonly number[]
  readonly output: readonly number[]
  readonly mode: ProbeMode
  readonly nullsEqual: boolean
  /** Shared by all threads, which set the byte of each key that they match. */
  readonly matched: Uint8Array | undefined
}

export function probeJoin(options: ProbeOptions, { morselRows }: OperatorContext): Operator {
  const { table, payload, mode, matched } = options
  const find = table.index && keyFinder(table.index)

  function numbersOf(batch: Batch, arena: Allocator): Int32Array {
    if (find === undefined) return arena.allocate(Int32Array, batch.length).fill(table.keyCount - 1)
    const keys = pickColumns(batch, options.keys)
    const numbers = find(keys, arena)
    if (!options.nullsEqual) dropNulls(allValid(keys), numbers)
    return numbers
  }

  const beside = (probe: Batch, buildRows: Int32Array, memory: Allocator): Batch => ({
    length: probe.length,
    columns: [...probe.columns, ...takeAllOrNull(payload.columns, buildRows, memory)],
  })

  function* everyMatch(probe: Batch, numbers: Int32Array, buckets: Buckets, arena: Allocator): Generator<Batch> {
    const cursor = { row: 0, done: 0 }
    // One morsel can match any number of rows, and the arena is not released meanwhile.
    for (let round = 0; cursor.row < probe.length; round++) {
      const memory = round < 8 ? arena : heap
      const probeRows = memory.allocate(Int32Array, morselRows)
      const buildRows = memory.allocate(Int32Array, morselRows)
      const count = pairRows(numbers, buckets, mode === 'outer', cursor, probeRows, buildRows)
      yield beside(takeBatch(probe, probeRows.subarray(0, count), memory), buildRows.subarray(0, count), memory)
    }
  }

  return {
    push(batch, arena) {
      const numbers = numbersOf(batch, arena)
      if (matched !== undefined) markKeys(numbers, matched)
      if (mode === 'mark') return NOTHING
      const probe = pickColumns(batch, options.output)
      const pairs = mode === 'inner' || mode === 'outer'
      if (pairs && table.buckets !== undefined) return everyMatch(probe, numbers, table.buckets, arena)
      if (mode === 'outer') return [beside(probe, numbers, arena)]

      const rows = selectRows(numbers, mode === 'anti', arena)
      if (rows.length === 0) return NOTHING
      const kept = rows.length === probe.length ? probe : takeBatch(probe, rows, arena)
      return [pairs ? beside(kept, numbers.subarray(0, rows.length), arena) : kept]
    },
  }
}

function markKeys(numbers: Int32Array, matched: Uint8Array): void {
  for (let row = 0; row < numbers.length; row++) {
    const number = numbers[row]!
    // Reading first keeps threads from fighting over a cache line.
    if (number >= 0 && matched[number] === 0) matched[number] = 1
  }
}

/** The rows that found a key or, with `missing`, that did not. Moves their numbers to the front. */
function selectRows(numbers: Int32Array, missing: boolean, memory: Allocator): Int32Array {
  const rows = memory.allocate(Int32Array, numbers.length)
  const flip = missing ? 0 : 1
  let count = 0
  for (let row = 0; row < numbers.length; row++) {
    const number = numbers[row]!
    rows[count] = row
    numbers[count] = number
    count += (number >>> 31) ^ flip
  }
  return rows.subarray(0, count)
}

/** Fills both lists with matching rows from the cursor on, as far as they go, and gives their number. */
function pairRows(
  numbers: Int32Array,
  { starts, rows }: Buckets,
  keepUnmatched: boolean,
  cursor: { row: number; done: number },
  probeRows: Int32Array,
  buildRows: Int32Array,
): number {
  let { row, done } = cursor
  let count = 0
  for (; row < numbers.length && count < probeRows.length; row++) {
    const number = numbers[row]!
    if (number < 0) {
      probeRows[count] = row
      buildRows[count] = -1
      if (keepUnmatched) count++
      continue
    }
    const end = starts[number + 1]!
    let at = starts[number]! + done
    for (; at < end && count < probeRows.length; at++, count++) {
      probeRows[count] = row
      buildRows[count] = rows[at]!
    }
    done = at < end ? at - starts[number]! : 0
    if (at < end) break
  }
  cursor.row = row
  cursor.done = done
  return count
}
