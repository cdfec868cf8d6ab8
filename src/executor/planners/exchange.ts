import type { Field } from '../../core/expr.js'
import type { Plan } from '../../core/plan.js'
import type { Chunk, PartitionRange } from '../operators/partition.js'
import { type Flow, rowsIn, withStep } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { asPartial, reader, step } from '../pipeline/steps.js'

const MAX_PARTITIONS = 256

/** Enough partitions, a power of two, for each to fit the processor's cache. */
export function partitionCount(rows: number | undefined, run: Run): number {
  const wanted = rows === undefined ? MAX_PARTITIONS / 2 : Math.max(rows / run.splitRows, run.threads * 2)
  return Math.min(2 ** Math.ceil(Math.log2(wanted)), MAX_PARTITIONS)
}

/** Reads chunks back, in partition order. A split is one batch with all the rows of one or more partitions. */
export function flowOfChunks(fields: readonly Field[], chunks: readonly Chunk[], run: Run): Flow {
  const rows = rowsIn(chunks)
  const count = chunks.length === 0 ? 0 : chunks[0]!.tag!.length - 1
  const splits: PartitionRange[] = []
  const enough = rows <= run.splitRows ? Infinity : run.splitRows / 4
  for (let from = 0, to = 1, held = 0; to <= count; to++) {
    for (const { tag } of chunks) held += tag![to]! - tag![to - 1]!
    if (held === 0 || (held < enough && to < count)) continue
    splits.push([from, to])
    from = to
    held = 0
  }
  return { fields, reader: reader('partitions', chunks), splits, steps: [], rows, serial: false }
}

/** Runs a flow to its end, and gives its rows again with equal keys in one split, in their old order. */
export async function exchangeByHash(flow: Flow, keys: readonly number[], node: Plan, run: Run): Promise<Flow> {
  const partition = step('partitionByHash', { keys, count: partitionCount(flow.rows, run) }, node)
  return flowOfChunks(flow.fields, await run.collect<Int32Array>(withStep(flow, asPartial(partition))), run)
}
