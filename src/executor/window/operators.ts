import { type Batch, type FixedColumn, fixedColumn } from '../../core/column.js'
import { sliceBatch } from '../../core/slice.js'
import { rowNumbers, takeBatch } from '../../core/take.js'
import { types } from '../../core/types.js'
import { gather, gatherInto } from '../gather.js'
import { Grouper } from '../hash/grouper.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { perSplit } from '../pipeline/per-split.js'
import { Arena } from '../scratch.js'
import { invert } from '../sort/order.js'
import { rangeOfWords } from '../sort/radix.js'
import { evaluateWindow, type WindowSpec } from './evaluate.js'
import { starterOf, windowFunctionOf } from './functions.js'

/**
 * Gives the window's columns for each split, which holds whole partitions, and then any columns past the window's own
 * fields. The tag keeps each split's output one batch.
 */
export function window(spec: WindowSpec): Operator {
  return perSplit((batch, working) => ({
    length: batch.length,
    columns: [...evaluateWindow(spec, batch, working), ...batch.columns.slice(spec.fields.length)],
    tag: 'whole',
  }))
}

/** The rows of a split whose results are wanted. Those around them are only there to be looked at. */
export type Stretch = readonly [start: number, end: number]

/** Gives the window's columns for a stretch of each split, whose batches are tagged with it. */
export function windowOfStretch(spec: WindowSpec): Operator {
  return perSplit((batch, working, stretch) => {
    const results = { length: batch.length, columns: evaluateWindow(spec, batch, working) }
    return sliceBatch(results, ...(stretch as Stretch))
  })
}

export interface RunningOptions {
  readonly spec: WindowSpec
  readonly expectedRows: number
}

/** Appends the columns of running functions in input order, as the rows pass. One thread must see them all. */
export function runningWindow({ spec: { partitionBy, ordered }, expectedRows }: RunningOptions): Operator {
  const grouper = partitionBy.length === 0 ? undefined : new Grouper(partitionBy.length, expectedRows)
  const runners = ordered.map(({ call }) => starterOf(windowFunctionOf(call), grouper !== undefined)!())
  return {
    push(batch, arena) {
      const { length } = batch
      const groups = grouper?.add(pickColumns(batch, partitionBy), arena) ?? arena.allocate(Int32Array, length).fill(0)
      const partitions = { groups, count: grouper?.count ?? 1 }
      const results = runners.map((next, i) => next(pickColumns(batch, ordered[i]!.inputs).columns, partitions, arena))
      return [{ length, columns: [...batch.columns, ...results] }]
    },
    close: () => grouper?.close(),
  }
}

/** Gives the columns of backward functions without partitions. One thread must get the splits, from the last to the first. */
export function backwardWindow({ ordered }: WindowSpec): Operator {
  const runners = ordered.map(({ call }) => starterOf(windowFunctionOf(call), false)!())
  return perSplit((batch, working) => {
    const { length } = batch
    const rows = rowNumbers(length, 0, working).reverse()
    const reversed = (forward: Batch) =>
      working instanceof Arena ? gather(forward, rows, working) : takeBatch(forward, rows)
    const inputs = reversed(batch)
    const partitions = { groups: working.allocate(Int32Array, length).fill(0), count: 1 }
    const columns = runners.map((next, i) => next(pickColumns(inputs, ordered[i]!.inputs).columns, partitions, working))
    return { ...reversed({ length, columns }), tag: 'whole' }
  })
}

/** Appends a column that counts the rows of each split. */
export function numberRows(_: undefined): Operator {
  let next = 0
  return {
    push({ length, columns }, arena) {
      const numbers = fixedColumn(types.int32, rowNumbers(length, next, arena))
      next += length
      return [{ length, columns: [...columns, numbers] }]
    },
    endSplit() {
      next = 0
      return []
    },
  }
}

/** Orders each split by its last column, which holds consecutive numbers, and drops that column. */
export function restoreOrder(_: undefined, { output }: OperatorContext): Operator {
  return perSplit(({ length, columns }, working) => {
    const numbers = (columns.at(-1) as FixedColumn).values as Int32Array
    const places = invert(numbers, rangeOfWords(numbers, 0, length).least, working)
    return gatherInto({ length, columns: columns.slice(0, -1) }, places, output)
  })
}
