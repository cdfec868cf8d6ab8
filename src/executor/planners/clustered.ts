import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { call, type Field, newField } from '../../core/expr.js'
import { compareScalars } from '../../core/scalar.js'
import { sliceBatch, sliceColumn } from '../../core/slice.js'
import { types } from '../../core/types.js'
import { compileFilter } from '../compile/index.js'
import { batchOf, MORSEL_ROWS } from '../morsel.js'
import type { Flow } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { withArena } from '../scratch.js'

const knownAscending = new WeakMap<Column, boolean>()

async function neverDescends(column: Column, run: Run): Promise<boolean> {
  const pair = [newField('row', column.type), newField('next', column.type)]
  const descents = compileFilter(call('gt', pair, types.boolean), pair)
  for (let start = 0; start < column.length - 1; start += MORSEL_ROWS) {
    const end = Math.min(start + MORSEL_ROWS, column.length - 1)
    const neighbours = batchOf([sliceColumn(column, start, end), sliceColumn(column, start + 1, end + 1)])
    if (withArena((arena) => descents(neighbours, arena).length > 0)) return false
    await run.breathe()
  }
  return true
}

/** Whether the columns, end to end, have no nulls and never descend. */
export async function ascends(columns: readonly Column[], run: Run): Promise<boolean> {
  for (const [i, column] of columns.entries()) {
    if (column.layout !== 'fixed' || column.validity !== undefined) return false
    const before = columns[i - 1]
    if (before && compareScalars(scalarAt(before, before.length - 1), scalarAt(column, 0)) > 0) return false
    if (!knownAscending.has(column)) knownAscending.set(column, await neverDescends(column, run))
    if (!knownAscending.get(column)) return false
  }
  return true
}

/** Longer runs of one key mean few groups, which need no help. */
const MAX_RUN_ROWS = 1024

/** Splits that end only where the key changes. */
function splitsByKey(batches: readonly Batch[], position: number, splitRows: number): Batch[][] | undefined {
  const splits: Batch[][] = [[]]
  let held = 0
  for (const batch of batches) {
    const keyAt = (row: number) => scalarAt(batch.columns[position]!, row)
    for (let start = 0; start < batch.length; ) {
      const wanted = Math.min(start + Math.max(splitRows - held, 1), batch.length)
      let end = wanted
      while (end < batch.length && compareScalars(keyAt(end - 1), keyAt(end)) === 0) {
        if (++end - wanted > MAX_RUN_ROWS) return undefined
      }
      splits.at(-1)!.push(sliceBatch(batch, start, end))
      held += end - start
      start = end
      if (end === batch.length) continue
      splits.push([])
      held = 0
    }
  }
  return splits
}

const positionIn = ({ origin }: Flow, key: Field): number => origin?.fields.findIndex(({ id }) => id === key.id) ?? -1

/** Whether `key` comes from a source in memory, in which it has no nulls and never descends. */
export async function isAscendingOn(flow: Flow, key: Field, run: Run): Promise<boolean> {
  const position = positionIn(flow, key)
  const columnOf = (batch: Batch) => batch.columns[position]!
  return position >= 0 && ascends(flow.origin!.batches.map(columnOf), run)
}

/** The flow's source cut anew, such that each split's keys are greater than those of the one before. */
export async function splitsOfAscending(
  flow: Flow,
  key: Field,
  rows: number,
  run: Run,
): Promise<Batch[][] | undefined> {
  if (!(await isAscendingOn(flow, key, run))) return undefined
  return splitsByKey(flow.origin!.batches, positionIn(flow, key), rows)
}

/** The flow with no value of one of `keys` in two splits, where that takes no moving of rows: its source is sorted. */
export async function clusteredBy(flow: Flow, keys: readonly Field[], run: Run): Promise<Flow | undefined> {
  if (keys.some((key) => flow.clusteredOn === key.id)) return flow
  for (const key of keys) {
    const splits = await splitsOfAscending(flow, key, run.splitRows, run)
    if (splits) return { ...flow, splits, clusteredOn: key.id }
  }
  return undefined
}
