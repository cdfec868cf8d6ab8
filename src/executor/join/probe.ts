import { bitmapBytes } from '../../core/bitmap.js'
import { type Batch, type FixedColumn, fixedColumn } from '../../core/column.js'
import { types } from '../../core/types.js'
import type { Buckets } from '../buckets.js'
import { selectedRows } from '../compile/selection.js'
import { gather, gatherAscending } from '../gather.js'
import { dropNulls, KeyFinder } from '../hash/grouper.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator, type OperatorContext } from '../pipeline/operator.js'
import { retain } from '../pipeline/retain.js'
import { eachRow, item, routines } from '../routine.js'
import { Arena, withArena } from '../scratch.js'
import { allValid, type JoinTable } from './build.js'
import { type PayloadReader, payloadReader } from './payload.js'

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

const ROUNDS_IN_ARENA = 8

/** `watch` sees the number of each probe row's key, which is negative where it has no match. */
export function probeJoin(
  options: ProbeOptions,
  { morselRows }: OperatorContext,
  watch?: (numbers: Int32Array) => void,
): Operator {
  const { table, mode, matched } = options
  const finder = table.index && new KeyFinder(table.index)
  const home = new Arena()
  let readPayload: PayloadReader | undefined

  function numbersOf(batch: Batch, arena: Arena): Int32Array {
    if (finder === undefined) return arena.allocate(Int32Array, batch.length).fill(0)
    const keys = pickColumns(batch, options.keys)
    const numbers = finder.find(keys, arena)
    if (!options.nullsEqual) dropNulls(allValid(keys), numbers, arena)
    return numbers
  }

  function beside(probe: Batch, buildRows: Int32Array, arena: Arena): Batch {
    readPayload ??= payloadReader(options.payload, table, mode === 'outer', home)
    return { length: probe.length, columns: [...probe.columns, ...readPayload(buildRows, arena)] }
  }

  function* everyMatch(probe: Batch, numbers: Int32Array, buckets: Buckets, arena: Arena): Generator<Batch> {
    const cursor = { row: 0, done: 0 }
    const pairs = (memory: Arena) => {
      const probeRows = memory.allocate(Int32Array, morselRows)
      const buildRows = memory.allocate(Int32Array, morselRows)
      const count = pairRows(numbers, buckets, mode === 'outer', cursor, probeRows, buildRows)
      return beside(gather(probe, probeRows.subarray(0, count), memory), buildRows.subarray(0, count), memory)
    }
    for (let round = 0; round < ROUNDS_IN_ARENA && cursor.row < probe.length; round++) yield pairs(arena)
    // One morsel can match any number of rows, and its arena is not released meanwhile.
    while (cursor.row < probe.length) yield withArena((memory) => retain(pairs(memory)))
  }

  return {
    push(batch, arena) {
      const numbers = numbersOf(batch, arena)
      watch?.(numbers)
      if (matched !== undefined) markKeys(numbers, matched)
      if (mode === 'mark') return NOTHING
      const probe = pickColumns(batch, options.output)
      const pairs = mode === 'inner' || mode === 'outer'
      if (pairs && table.buckets !== undefined) return everyMatch(probe, numbers, table.buckets, arena)
      if (mode === 'outer') return [beside(probe, numbers, arena)]

      const bits = arena.allocate(Uint8Array, bitmapBytes(batch.length))
      marking(mode === 'anti')(batch.length, numbers.byteOffset, bits.byteOffset)
      const rows = selectedRows(bits, batch.length, arena)
      if (rows.length === 0) return NOTHING
      if (!pairs || options.payload.columns.length === 0) return [gatherAscending(probe, rows, arena)]
      const numbered = { length: probe.length, columns: [fixedColumn(types.int32, numbers), ...probe.columns] }
      const [buildRows, ...columns] = gatherAscending(numbered, rows, arena).columns
      return [beside({ length: rows.length, columns }, (buildRows as FixedColumn).values as Int32Array, arena)]
    },
    close() {
      finder?.close()
      home.release()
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

/** Sets the bit of each row that found a key or, with `missing`, that did not. */
const marking = routines((missing: boolean) => ({
  params: 'rows numbers bits',
  body: eachRow(
    `(i32.store8 (i32.add %bits (i32.shr_u %row #3)) (i32.xor #${missing ? 0 : -1} (i16x8.bitmask
      (i16x8.narrow_i32x4_s (v128.load ${item('%numbers')}) (v128.load offset=16 ${item('%numbers')})))))`,
    8,
  ),
}))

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
