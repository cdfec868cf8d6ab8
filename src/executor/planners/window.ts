import { shared } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { type AggregateCall, type Field, newField, type WindowCall } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Window } from '../../core/plan.js'
import { fieldsOf, passThrough } from '../../core/plan-tree.js'
import { sliceBatch } from '../../core/slice.js'
import { types } from '../../core/types.js'
import { groupRows } from '../hash/grouper.js'
import { MORSEL_ROWS, pickColumns } from '../morsel.js'
import type { Chunk, PartitionRange } from '../operators/partition.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, flowOfBatches, flowOfStream, rowsIn, withStep } from '../pipeline/flow.js'
import type { Output } from '../pipeline/operator.js'
import { retain } from '../pipeline/retain.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, reader, step } from '../pipeline/steps.js'
import { INDEXED, PINNED, Store } from '../spill/store.js'
import type { WindowSpec } from '../window/evaluate.js'
import type { Reach } from '../window/frames.js'
import { inputsOf, isOrderedCall, type WindowFunction, windowFunctionOf } from '../window/functions.js'
import type { Stretch } from '../window/operators.js'
import { ColumnList } from './column-list.js'
import { exchangeByHash, flowOfChunks, partitionCount } from './exchange.js'
import { inRowOrder, numbered } from './row-numbers.js'
import { projected } from './rowwise.js'

const MIN_STRETCH_PER_OVERLAP = 4

/** Bitmaps are cut without a copy at a multiple of 8 rows. */
const wholeBytes = (rows: number): number => Math.ceil(rows / 8) * 8

/** Adds what the calls read to `list`. */
function specOf(node: Window, calls: readonly WindowCall[], list: ColumnList): WindowSpec {
  const partitionBy = node.partitionBy.map((expr) => list.add(expr))
  const orderBy = node.orderBy.map((key) => list.addKey(key))
  const ordered = calls.filter(isOrderedCall).map((call) => ({
    call,
    inputs: inputsOf(call).map((expr) => list.add(expr)),
  }))
  const aggregates = calls.filter((call): call is AggregateCall => !isOrderedCall(call))
  for (const field of fieldsIn(aggregates.flatMap(({ args, filter }) => [...args, filter ?? []].flat())))
    list.add(field)
  return { fields: list.fields, partitionBy, orderBy, ordered, aggregates }
}

const resultsOf = ({ ordered, aggregates }: WindowSpec): Field[] =>
  [...ordered.map(({ call }) => call), ...aggregates].map((call) => call.field)

/** Ends a large flow's pipeline, so that the steps on either side of this point have their own threads. */
const detached = (flow: Flow, run: Run): Flow =>
  run.isSmall(flow) || flow.steps.length === 0
    ? flow
    : flowOfStream(flow.fields, run.stream(flow), run.splitRows, flow.rows)

function streamed(input: Flow, spec: WindowSpec, node: Window, run: Run): Flow {
  const running = step('runningWindow', { spec, expectedRows: input.rows ?? 1 << 20 }, node)
  const flow = withStep(detached(input, run), running, [...input.fields, ...resultsOf(spec)])
  return detached({ ...flow, serial: true }, run)
}

/** Cuts the rows into splits that overlap by as much as the functions reach, so that each stands alone. */
function* stretchesOf(
  batches: readonly Batch[],
  { before, after }: Reach,
  splitRows: number,
): Generator<Output<Stretch>[]> {
  const rows = rowsIn(batches)
  const size = Math.max(splitRows, wholeBytes(before + after) * MIN_STRETCH_PER_OVERLAP)
  for (let start = 0, first = 0, skipped = 0; start < rows; start += size) {
    const from = Math.max(start - wholeBytes(before), 0)
    const end = Math.min(start + size, rows)
    const to = Math.min(end + after, rows)
    while (skipped + batches[first]!.length <= from) skipped += batches[first++]!.length
    const split: Output<Stretch>[] = []
    for (let i = first, at = skipped; at < to; at += batches[i++]!.length) {
      const piece = sliceBatch(batches[i]!, Math.max(from - at, 0), Math.min(to - at, batches[i]!.length))
      split.push({ ...piece, tag: [start - from, end - from] })
    }
    yield split
  }
}

/** How far the functions reach together, if each only looks at a few neighbours. */
function commonReach(functions: readonly (WindowFunction | undefined)[]): Reach | undefined {
  const reaches = functions.flatMap((fn) => fn?.reach ?? [])
  const furthest = (side: keyof Reach) => reaches.reduce((most, reach) => Math.max(most, reach[side]), 0)
  return reaches.length === functions.length ? { before: furthest('before'), after: furthest('after') } : undefined
}

/** All the rows as one split. Many rows move to shared memory bit by bit first, so that the event loop can turn. */
async function asOneSplit(flow: Flow, run: Run): Promise<Flow> {
  const batches: Batch[] = []
  for await (const batch of run.stream(flow)) batches.push(run.isSmall(flow) ? batch : retain(batch, shared))
  return flowOfBatches(flow.fields, batches, Infinity)
}

/** Where the rows of each chunk start among those that are read for a range of partitions. */
function chunkStarts(chunks: readonly Chunk[], [from, to]: PartitionRange): Int32Array {
  const starts = new Int32Array(chunks.length + 1)
  for (const [i, { tag }] of chunks.entries()) starts[i + 1] = starts[i]! + tag![to]! - tag![from]!
  return starts
}

/**
 * Evaluates hash partitions one by one. Their rows come chunk by chunk, so the results are themselves chunks, whose
 * partitions are the stretches of the input: reading those back and ordering each restores the input's order.
 */
async function byPartition(input: Flow, spec: WindowSpec, node: Window, run: Run): Promise<Flow> {
  const counted = withStep(input, step('numberRows', undefined), [...input.fields, newField('row', types.int32)])
  const partition = step('partitionByHash', { keys: spec.partitionBy, count: partitionCount(input.rows, run) }, node)
  const chunks = await run.collect<Int32Array>(withStep(counted, asPartial(partition)))
  const together = { ...flowOfChunks(counted.fields, chunks, run), reader: reader('pieces', chunks) }
  const ranges = [...(together.splits as Iterable<PartitionRange>)]
  const results = await run.collect(withStep(together, step('window', spec, node)))
  const returning = results.map((batch, i) => ({ ...batch, tag: chunkStarts(chunks, ranges[i]!) }))
  const stretches = { ...together, reader: reader('pieces', returning), splits: chunks.map((_, i) => [i, i + 1]) }
  return withStep(stretches, asPartial(step('restoreOrder', undefined, node)), resultsOf(spec))
}

/** Evaluates a window whose input has spilled. Whole rows go to their partitions, and are sorted back into place. */
async function spilledWindow(
  input: Flow,
  kept: readonly Field[],
  list: ColumnList,
  spec: WindowSpec,
  node: Window,
  run: Run,
) {
  const { flow, row } = numbered(input, run)
  const carried = [...kept, row]
  const rows = projected(flow, [...list.columns, ...carried.map(passThrough)])
  const together = await exchangeByHash(rows, spec.partitionBy, node, run)
  return inRowOrder(withStep(together, step('window', spec, node), [...resultsOf(spec), ...carried]), [row], node, run)
}

/** Puts the columns of `right` beside those of `left`, which has the same rows in other batches. */
async function* beside(left: readonly Batch[], right: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  let index = 0
  let used = 0
  for await (const batch of right) {
    for (let start = 0; start < batch.length; ) {
      const length = Math.min(batch.length - start, left[index]!.length - used)
      const halves = [sliceBatch(left[index]!, used, used + length), sliceBatch(batch, start, start + length)]
      yield { length, columns: halves.flatMap((half) => half.columns) }
      start += length
      used += length
      if (used < left[index]!.length) continue
      index++
      used = 0
    }
  }
}

/** Whether the window only has aggregates over partitions that look few, which moving the rows would only slow. */
function isOnePass(
  { partitionBy, orderBy }: Window,
  spec: WindowSpec,
  fields: readonly Field[],
  first: Batch,
): boolean {
  if (spec.ordered.length > 0 || orderBy.length > 0) return false
  const sample = pickColumns(
    sliceBatch(first, 0, Math.min(first.length, MORSEL_ROWS)),
    positionsOf(fieldsIn(partitionBy), fields),
  )
  return groupRows(sample.columns, sample.length).count <= sample.length / 2
}

export const planWindow: Planner<Window> = async (node, run, wanted = fieldsOf(node)) => {
  const wantedIds = new Set(wanted.map((field) => field.id))
  const calls = node.calls.filter((call) => wantedIds.has(call.field.id))
  if (calls.length === 0) return run.plan(node.input, wanted)
  const kept = wanted.filter((field) => !calls.some((call) => call.field.id === field.id))
  const list = new ColumnList()
  const spec = specOf(node, calls, list)
  const read = fieldsIn(list.columns.map((column) => column.expr))
  const input = await run.plan(node.input, fieldsIn([...read, ...kept]))

  const functions = calls.map((call) => (isOrderedCall(call) ? windowFunctionOf(call) : undefined))
  if (node.orderBy.length === 0 && functions.every((fn) => fn?.kind === 'running' && !fn.backward)) {
    for (const field of kept) list.add(field)
    return streamed(projected(input, list.columns), spec, node, run)
  }

  // Without partitions all rows are needed at once, so spilling them would gain nothing.
  const store = await new Store(run, node, node.partitionBy.length > 0 ? INDEXED : PINNED).fill(input)
  if (store.hasSpilled) return spilledWindow(store.drain(input.fields), kept, list, spec, node, run)

  // Columns that only pass through stay where they are.
  const { batches } = store
  const only = (fields: readonly Field[]) => {
    const positions = positionsOf(fields, input.fields)
    return batches.map((batch) => pickColumns(batch, positions))
  }
  const rows = rowsIn(batches)
  const inputs = projected(flowOfBatches(read, only(read), run.splitRows), list.columns)
  const isPlain = node.partitionBy.length === 0 && node.orderBy.length === 0
  const reach = isPlain && rows > run.splitRows && commonReach(functions)
  let results: Flow
  if (reach) {
    const splits = stretchesOf(await run.collect(inputs), reach, run.splitRows)
    results = withStep({ ...inputs, splits, steps: [] }, step('windowOfStretch', spec, node))
  } else if (
    rows <= run.splitRows ||
    node.partitionBy.length === 0 ||
    isOnePass(node, spec, input.fields, batches[0]!)
  ) {
    results = withStep(await asOneSplit(inputs, run), step('window', spec, node))
  } else results = await byPartition(inputs, spec, node, run)
  const flow = flowOfStream([...kept, ...resultsOf(spec)], beside(only(kept), run.stream(results)), run.splitRows, rows)
  return store.releasedAfter(flow)
}
