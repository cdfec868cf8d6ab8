import type { Batch } from '../../core/column.js'
import { concatBatches } from '../../core/concat.js'
import { takeBatch } from '../../core/take.js'
import { finishHash, mix } from '../hash/mix.js'
import { pickColumns } from '../morsel.js'
import { rowsIn } from '../pipeline/flow.js'
import { inOwnPositions, type KeyPosition, keyColumns, sortRows } from './order.js'

const SAMPLES_PER_RANGE = 32

/** One row from each of `count` equal stretches, at an uneven place so that periodic data cannot mislead. */
function sampleRows(batches: readonly Batch[], count: number): Batch {
  const stretch = rowsIn(batches) / count
  const rowOf = (sample: number) => Math.floor((sample + (finishHash(mix(1, sample)) >>> 0) / 2 ** 32) * stretch)
  const parts: Batch[] = []
  let sample = 0
  let start = 0
  for (const batch of batches) {
    const rows: number[] = []
    while (sample < count && rowOf(sample) < start + batch.length) rows.push(rowOf(sample++) - start)
    if (rows.length > 0) parts.push(takeBatch(batch, Int32Array.from(rows)))
    start += batch.length
  }
  const types = batches[0]!.columns.map((column) => column.type)
  return concatBatches(types, parts)
}

/** Sorted keys that cut the rows into `ranges` of about equal size. */
export function chooseSplitters(batches: readonly Batch[], keys: readonly KeyPosition[], ranges: number): Batch {
  const positions = keys.map((key) => key.position)
  const keyBatches = batches.map((batch) => pickColumns(batch, positions))
  const sample = sampleRows(keyBatches, ranges * SAMPLES_PER_RANGE)
  const order = sortRows(keyColumns(sample, inOwnPositions(keys)), sample.length)
  const cuts = Int32Array.from({ length: ranges - 1 }, (_, i) => order[(i + 1) * SAMPLES_PER_RANGE]!)
  return takeBatch(sample, cuts)
}
