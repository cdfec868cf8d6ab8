// Cuts a stream of batches into row groups.
import { shared } from '../../../core/allocator.js'
import { type Batch, byteSizeOf, type Column } from '../../../core/column.js'
import { scalarAt } from '../../../core/column-scalars.js'
import { concatBatches } from '../../../core/concat.js'
import type { Scalar } from '../../../core/scalar.js'
import { formatScalar } from '../../../core/scalar-text.js'
import { sliceBatch } from '../../../core/slice.js'
import { bucketRows } from '../../../executor/buckets.js'
import { groupRows } from '../../../executor/hash/grouper.js'
import { pickColumns } from '../../../executor/morsel.js'
import { retain, SharedSlabs } from '../../../executor/pipeline/retain.js'
import type { GroupRows } from './encode-task.js'

/** About the most data that is encoded, or sorted into partitions, at once. */
const MAX_RUN_BYTES = 64 << 20

/** Strings from a dictionary may have to be spelt out, and narrow values widened. */
function decodedSize(column: Column): number {
  if (column.layout === 'struct') return column.children.reduce((total, child) => total + decodedSize(child), 0)
  if (column.layout === 'list') {
    const { offsets, items, length } = column
    return length * 4 + (decodedSize(items) * (offsets[length]! - offsets[0]!)) / (items.length || 1)
  }
  if (column.layout !== 'dictionary') return Math.max(byteSizeOf(column), column.length * 4)
  const { entries } = column.dictionary
  return (byteSizeOf(entries) / entries.length) * column.length
}

async function* runsOf(batches: AsyncIterable<Batch>, maxRows: number): AsyncGenerator<Batch[]> {
  let run: Batch[] = []
  let rows = 0
  let bytes = 0
  for await (const batch of batches) {
    const rowBytes = batch.columns.reduce((total, column) => total + decodedSize(column), 0) / batch.length
    for (let start = 0; start < batch.length; ) {
      const count = Math.min(batch.length - start, maxRows - rows, Math.ceil((MAX_RUN_BYTES - bytes) / rowBytes))
      run.push(sliceBatch(batch, start, start + count))
      start += count
      rows += count
      bytes += count * rowBytes
      if (rows < maxRows && bytes < MAX_RUN_BYTES) continue
      yield run
      run = []
      rows = 0
      bytes = 0
    }
  }
  if (rows > 0) yield run
}

export async function* wholeGroups(batches: AsyncIterable<Batch>, maxRows: number): AsyncGenerator<GroupRows> {
  const slabs = new SharedSlabs()
  for await (const run of runsOf(batches, maxRows)) {
    yield { partition: 0, batches: run.map((batch) => retain(batch, slabs)) }
  }
}

/** Numbers the partitions of a stream, and gives each row groups of its own. */
export class Partitioner {
  /** The values of each partition, by its number. */
  readonly partitions: Scalar[][] = []
  readonly #numbers = new Map<string, number>()

  /** Takes the positions of the columns to partition by, and of those to write. */
  constructor(
    private readonly keys: readonly number[],
    private readonly written: readonly number[],
  ) {}

  async *groups(batches: AsyncIterable<Batch>, maxRows: number): AsyncGenerator<GroupRows> {
    for await (const run of runsOf(batches, Infinity)) {
      const types = run[0]!.columns.map((column) => column.type)
      const all = retain(concatBatches(types, run.splice(0), shared), shared)
      const keys = pickColumns(all, this.keys).columns
      const { groups, count } = groupRows(keys, all.length)
      const { starts, rows } = bucketRows(groups, count, shared)
      const data = [pickColumns(all, this.written)]
      for (let group = 0; group < count; group++) {
        const own = rows.subarray(starts[group], starts[group + 1])
        const partition = this.#numberOf(keys, own[0]!)
        for (let start = 0; start < own.length; start += maxRows) {
          yield { partition, batches: data, picked: own.subarray(start, start + maxRows) }
        }
      }
    }
  }

  #numberOf(keys: readonly Column[], row: number): number {
    const values = keys.map((key) => scalarAt(key, row))
    const text = JSON.stringify(values.map((value, i) => (value === null ? null : formatScalar(value, keys[i]!.type))))
    if (!this.#numbers.has(text)) this.#numbers.set(text, this.partitions.push(values) - 1)
    return this.#numbers.get(text)!
  }
}
