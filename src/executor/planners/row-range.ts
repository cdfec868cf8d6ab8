import type { Batch } from '../../core/column.js'
import type { Plan } from '../../core/plan.js'
import { sliceBatch } from '../../core/slice.js'
import { type Flow, flowOfStream } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'

/** Stops reading as soon as it has its rows. */
async function* rowsBetween(batches: AsyncIterable<Batch> | Iterable<Batch>, start: number, end: number) {
  let seen = 0
  for await (const batch of batches) {
    const from = Math.max(start - seen, 0)
    const to = Math.min(end - seen, batch.length)
    if (from < to) yield sliceBatch(batch, from, to)
    seen += batch.length
    if (seen >= end) return
  }
}

/** Holds only as many batches as the last `count` rows span. */
async function* rowsFromEnd(batches: AsyncIterable<Batch>, count: number, length: number) {
  const tail: Batch[] = []
  let rows = 0
  for await (const batch of batches) {
    tail.push(batch)
    rows += batch.length
    while (rows - tail[0]!.length >= count) rows -= tail.shift()!.length
  }
  yield* rowsBetween(tail, rows - count, rows - count + length)
}

/** `length` rows from `offset` on, which counts from the end if it is negative. A profile gives them to `node`. */
export function sliced(input: Flow, offset: number, length: number, run: Run, node?: Plan): Flow {
  const batches = run.stream(input)
  async function* counted() {
    const kept = offset < 0 ? rowsFromEnd(batches, -offset, length) : rowsBetween(batches, offset, offset + length)
    for await (const batch of kept) {
      if (node !== undefined) run.options.stats?.add(node, batch.length, 0)
      yield batch
    }
  }
  const rows = Math.min(length, input.rows ?? Infinity)
  return flowOfStream(input.fields, counted(), run.splitRows, rows === Infinity ? undefined : rows)
}
