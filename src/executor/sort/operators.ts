import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { gatherInto } from '../gather.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { perSplit } from '../pipeline/per-split.js'
import { isIdentity, type KeyPosition, keyColumns, sortRows } from './order.js'
import { splitIntoRanges } from './ranges.js'

const arranged = (batch: Batch, rows: Int32Array, memory: Allocator): Batch =>
  rows.length === batch.length && isIdentity(rows) ? batch : gatherInto(batch, rows, memory)

export interface SortOptions {
  readonly keys: readonly KeyPosition[]
  readonly limit: number
  /** The positions of the columns to give. */
  readonly output: readonly number[]
}

/** Sorts each split by itself. */
export function sort({ keys, limit, output }: SortOptions, context: OperatorContext): Operator {
  return perSplit((batch, working) => {
    const rows = sortRows(keyColumns(batch, keys), batch.length, limit, working)
    return arranged(pickColumns(batch, output), rows, context.output)
  })
}

export interface RangePartitionOptions {
  readonly keys: readonly KeyPosition[]
  /** A column for each key, in sorted order. */
  readonly splitters: Batch
}

/** Turns each split into a chunk of key ranges. Batches are tagged with how far into the input their split lies. */
export function partitionByRange({ keys, splitters }: RangePartitionOptions, { output }: OperatorContext): Operator {
  return perSplit((batch, working, progress) => {
    const together = keyColumns(batch, keys).map((key, i) => ({
      ...key,
      column: concatColumns(key.column.type, [splitters.columns[i]!, key.column], working),
    }))
    const length = splitters.length + batch.length
    const { rows, starts } = splitIntoRanges(together, length, splitters.length, progress as number, working)
    return { ...arranged(batch, rows, output), tag: starts }
  })
}
