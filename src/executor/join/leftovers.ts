import type { Batch } from '../../core/column.js'
import { nullColumn } from '../../core/column-scalars.js'
import { takeBatch } from '../../core/take.js'
import type { DataType } from '../../core/types.js'
import type { JoinTable } from './build.js'

/** The build rows whose key was matched or, unless `wantMatched`, was not, after a null for each probe column. */
export function* buildRowsByMatch(
  { keyCount, buckets }: JoinTable,
  payload: Batch,
  matched: Uint8Array,
  wantMatched: boolean,
  probeTypes: readonly DataType[],
  batchRows: number,
): Generator<Batch> {
  const rows = new Int32Array(Math.min(batchRows, payload.length))
  const gather = (length: number): Batch => ({
    length,
    columns: [
      ...probeTypes.map((type) => nullColumn(type, length)),
      ...takeBatch(payload, rows.subarray(0, length)).columns,
    ],
  })
  let count = 0
  for (let key = 0; key < keyCount; key++) {
    if ((matched[key] === 1) !== wantMatched) continue
    const end = buckets === undefined ? key + 1 : buckets.starts[key + 1]!
    for (let at = buckets === undefined ? key : buckets.starts[key]!; at < end; at++) {
      rows[count++] = buckets === undefined ? at : buckets.rows[at]!
      if (count < rows.length) continue
      yield gather(count)
      count = 0
    }
  }
  if (count > 0) yield gather(count)
}
