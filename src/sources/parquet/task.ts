import type { ReadBytes, RowGroupPlan } from '../../connectors/parquet/metadata.js'
import { decodeRowGroup } from '../../connectors/parquet/read/decode.js'
import { namingFile } from '../../connectors/parquet/read/failure.js'
import type { FileInfo } from '../../connectors/storage/storage.js'
import type { Batch } from '../../core/column.js'
import type { Scalar } from '../../core/scalar.js'
import { sliceBatch } from '../../core/slice.js'
import { takeBatch } from '../../core/take.js'
import type { Task } from '../../core/task.js'
import type { NamedType } from '../../core/types.js'
import { Arena } from '../../executor/scratch.js'
import { type Choice, type Conformer, conformer } from '../files/conform.js'
import { repeater } from '../files/constant.js'
import { readLocal } from '../files/local-file.js'

/** Bytes of a file, in shared memory. */
export interface Fetched {
  readonly start: number
  readonly bytes: Uint8Array
}

/** One row group to read. */
export interface Part {
  readonly file: Pick<FileInfo, 'path' | 'version'>
  readonly plan: RowGroupPlan
  /** For each column to deliver. */
  readonly sources: readonly (Choice | { readonly constant: Scalar })[]
  /** Ascending positions in the row group. */
  readonly deleted: Uint32Array | undefined
  /** How many rows to deliver, from the first. */
  readonly rows: number
  /** Ascending. Without them, the file is local. */
  readonly fetched?: readonly Fetched[] | undefined
}

function bytesOf({ file, fetched }: Part): ReadBytes {
  if (!fetched) return (start, _, target) => readLocal(file, start, target)
  return (start, end) => {
    const range = fetched.find((range) => range.start <= start && end <= range.start + range.bytes.length)!
    return range.bytes.subarray(start - range.start, end - range.start)
  }
}

/** The rows of a batch that are not deleted, where it starts at row `first` and `deleted` has only rows of it. */
function survivors(length: number, first: number, deleted: Uint32Array, arena: Arena): Int32Array {
  const rows = arena.allocate(Int32Array, length - deleted.length)
  for (let row = 0, next = 0; row < length; row++) {
    if (next < deleted.length && deleted[next] === first + row) next++
    else rows[row - next] = row
  }
  return rows
}

/** Takes the batches of a row group in turn. */
function deleter(deleted: Uint32Array): (batch: Batch, arena: Arena) => Batch {
  let [first, next] = [0, 0]
  return (batch, arena) => {
    const [start, from] = [first, next]
    first += batch.length
    while (next < deleted.length && deleted[next]! < first) next++
    if (next === from) return batch
    return takeBatch(batch, survivors(batch.length, start, deleted.subarray(from, next), arena), arena)
  }
}

function* readPart(columns: readonly NamedType[], part: Part): Generator<Batch> {
  const { path } = part.file
  const makers = part.sources.map((source, i): Conformer => {
    if (!('constant' in source)) return conformer(source)
    const repeat = repeater(source.constant, columns[i]!.type)
    return (_, length) => repeat(length)
  })
  const withoutDeleted = part.deleted && deleter(part.deleted)
  const arena = new Arena()
  let missing = part.rows
  try {
    for (const decoded of decodeRowGroup(part.plan, bytesOf(part), path)) {
      arena.release()
      const kept = withoutDeleted?.(decoded, arena) ?? decoded
      const { length, columns: stored } = kept.length > missing ? sliceBatch(kept, 0, missing) : kept
      if (length === 0) continue
      const made = makers.map((make, i) => namingFile(path, () => make(stored, length, arena), columns[i]!.name))
      yield { length, columns: made }
      missing -= length
      if (missing === 0) return
    }
  } finally {
    arena.release()
  }
}

export const readParquet: Task<readonly NamedType[], readonly Part[]> = {
  name: 'read-parquet',
  *run(columns, parts) {
    for (const part of parts) yield* readPart(columns, part)
  },
}
