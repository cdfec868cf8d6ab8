import { heap } from '../../core/allocator.js'
import { type Batch, type FixedColumn, fixedColumn } from '../../core/column.js'
import { sliceBatch } from '../../core/slice.js'
import { types } from '../../core/types.js'
import { bucketRows } from '../buckets.js'
import { gatherInto } from '../gather.js'
import { keepBits, RowHasher } from '../hash/hash-rows.js'
import { pickColumns, SPLIT_MORSELS } from '../morsel.js'
import { NOTHING, type Operator, type OperatorContext, type Output } from '../pipeline/operator.js'
import { joinBatches, RowBuffer } from '../pipeline/row-buffer.js'
import { Arena } from '../scratch.js'

/** Rows laid out by partition. The tag holds where each partition starts, and then where the last one ends. */
export type Chunk = Output<Int32Array>

export const MAX_PARTITIONS = 256

/** Several chunks as one, in which each partition keeps its order. */
export function mergeChunks(chunks: readonly Chunk[]): Chunk {
  const joined = joinBatches(chunks, heap)
  const count = chunks[0]!.tag!.length - 1
  const partitions = new Int32Array(joined.length)
  let first = 0
  for (const { tag, length } of chunks) {
    for (let at = 0; at < count; at++) partitions.fill(at, first + tag![at]!, first + tag![at + 1]!)
    first += length
  }
  const { starts, rows } = bucketRows(partitions, count, heap)
  return { ...gatherInto(joined, rows, heap), tag: starts }
}

/** The operator that turns rows into chunks, given how to find each row's partition. Keeps order within a partition. */
function partitioner(
  count: number,
  partitionsOf: (batch: Batch, arena: Arena) => Int32Array,
  { output, morselRows }: OperatorContext,
): Operator {
  const buffer = new RowBuffer()
  const working = new Arena()

  function flush(): Iterable<Chunk> {
    if (buffer.rows === 0) return []
    const { length, columns } = buffer.joined()
    const { starts, rows } = bucketRows((columns.at(-1) as FixedColumn).values as Int32Array, count, working)
    const chunk = { ...gatherInto({ length, columns: columns.slice(0, -1) }, rows, output), tag: starts.slice() }
    close()
    return [chunk]
  }

  function close(): void {
    buffer.clear()
    working.release()
  }

  return {
    push(batch, arena) {
      const partitions = fixedColumn(types.int32, partitionsOf(batch, arena))
      buffer.add({ length: batch.length, columns: [...batch.columns, partitions] })
      return buffer.rows >= morselRows * SPLIT_MORSELS ? flush() : NOTHING
    },
    endSplit: flush,
    finish: flush,
    close,
  }
}

export interface HashPartitionOptions {
  /** The positions of the key columns. */
  readonly keys: readonly number[]
  /** A power of two. */
  readonly count: number
  /** How often these rows have been partitioned before. */
  readonly round?: number
}

export function partitionByHash({ keys, count, round }: HashPartitionOptions, context: OperatorContext): Operator {
  const hasher = new RowHasher(round)
  const partitionsOf = (batch: Batch, arena: Arena) => {
    const hashes = hasher.hash(pickColumns(batch, keys), arena)
    keepBits(hashes, count)
    return hashes
  }
  return partitioner(count, partitionsOf, context)
}

/** The partitions from the first up to the second. */
export type PartitionRange = readonly [number, number]

/** The rows of some partitions: chunk by chunk, and within a chunk partition by partition. */
export function readPieces(chunks: readonly Chunk[], [from, to]: PartitionRange): Batch[] {
  return chunks.map((chunk) => sliceBatch(chunk, chunk.tag![from]!, chunk.tag![to]!)).filter(({ length }) => length > 0)
}

/** As {@link readPieces}, in one batch. */
export function readPartitions(chunks: readonly Chunk[], range: PartitionRange): Batch[] {
  const filled = readPieces(chunks, range)
  return filled.length === 0 ? [] : [joinBatches(filled, heap)]
}
