import type { Batch } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Plan, Sort } from '../../core/plan.js'
import { fieldsOf, passThrough } from '../../core/plan-tree.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, flowOfBatches, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, reader, step } from '../pipeline/steps.js'
import type { KeyPosition } from '../sort/order.js'
import { chooseSpilledSplitters, chooseSplitters } from '../sort/splitters.js'
import type { Spilled } from '../spill/file.js'
import { flowOfPartitions, partitionsFor } from '../spill/partitions.js'
import { bytesIn, type Partitioning } from '../spill/read.js'
import { COPIED, flowOfSpilled, Store } from '../spill/store.js'
import { isAscendingOn, splitsOfAscending } from './clustered.js'
import { ColumnList } from './column-list.js'
import { flowOfChunks, partitionCount } from './exchange.js'
import { sliced } from './row-range.js'
import { projected } from './rowwise.js'

interface Job {
  readonly node: Plan
  readonly run: Run
  readonly fields: readonly Field[]
  readonly keys: readonly KeyPosition[]
  readonly limit: number
  /** Whether `limit` counts the last rows, and not the first. */
  readonly fromEnd?: boolean
}

/** Adds the step that turns each split into a chunk of key ranges. */
function inChunks(flow: Flow, splitters: Batch, { node, keys }: Job): Flow {
  const splits = [...(flow.splits as Iterable<object[]>)].map((split, i, all) =>
    split.map((part) => ({ ...part, tag: i / all.length })),
  )
  return withStep({ ...flow, splits }, asPartial(step('partitionByRange', { keys, splitters }, node)))
}

/** Gives the rows again as splits of ascending key ranges. */
async function exchangeByRange(batches: readonly Batch[], job: Job): Promise<Flow> {
  const { run, fields, keys } = job
  const flow = flowOfBatches(fields, batches, run.splitRows)
  const splitters = chooseSplitters(batches, keys, partitionCount(flow.rows, run))
  const chunks = await run.collect<Int32Array>(inChunks(flow, splitters, job))
  return { ...flowOfChunks(fields, chunks, run), reader: reader('pieces', chunks) }
}

/** As {@link exchangeByRange}, from disk to disk. */
async function exchangeSpilled(input: Store, job: Job): Promise<Flow> {
  const { node, run, fields, keys } = job
  const store = await new Store(run, node, COPIED).spill()
  async function partition([pieces]: readonly (readonly Spilled[])[]): Promise<Partitioning> {
    const splitters = chooseSpilledSplitters(pieces!, keys, partitionsFor(bytesIn(pieces!), run))
    await store.fill(inChunks(flowOfSpilled(fields, pieces!, run), splitters, job))
    return [store.takeSpilled()]
  }
  const first = await partition([input.pieces])
  input.release()
  return store.releasedAfter(await flowOfPartitions(fields, first, partition, run))
}

/** The wanted rows of a store in order. Where `final`, they count as the node's rows in a profile. */
async function sorted(store: Store, job: Job, output: readonly Field[], final: boolean): Promise<Flow> {
  const { node, run, fields, keys, limit, fromEnd } = job
  const { batches, hasSpilled, rows } = store
  const small = !hasSpilled && rows <= run.splitRows
  const ranges = hasSpilled
    ? await exchangeSpilled(store, job)
    : store.releasedAfter(small ? flowOfBatches(fields, batches, Infinity) : await exchangeByRange(batches, job))
  store.batches = []
  const sort = step('sort', { keys, limit: fromEnd ? Infinity : limit, output: positionsOf(output, fields) }, node)
  const exact = (small && !fromEnd) || limit >= rows
  const flow = withStep(ranges, exact && final ? sort : asPartial(sort), output)
  return exact ? flow : sliced(flow, fromEnd ? rows - limit : 0, limit, run, final ? node : undefined)
}

/** Reads the input, and keeps little more than the rows that may be wanted. */
async function gather(input: Flow, job: Job): Promise<Store> {
  const { node, run, fields, keys, limit, fromEnd = false } = job
  const filtered = limit <= run.splitRows
  const flow = filtered
    ? withStep(input, asPartial(step('keepContenders', { input: fields, keys, limit, fromEnd }, node)))
    : input
  let store = new Store(run, node, COPIED)
  let rows = 0
  for await (const batch of run.stream(flow)) {
    await store.add(batch)
    rows += batch.length
    if (rows < limit * 3 + run.splitRows / 2) continue
    store = await new Store(run, node, COPIED).fill(await sorted(store, job, fields, false))
    rows = limit
  }
  return store
}

/** Runs a flow to its end, and gives its `output` fields in order. Rows that tie keep theirs. */
export async function sortFlow(input: Flow, job: Job, output: readonly Field[], final: boolean): Promise<Flow> {
  return sorted(await gather(input, job), job, output, final)
}

/** Where the source ascends on the first key, no row leaves its split, and a limit leaves most splits unread. */
async function presorted(input: Flow, job: Job, output: readonly Field[]): Promise<Flow | undefined> {
  const { node, run, fields, keys, limit, fromEnd } = job
  const { position, descending } = keys[0]!
  // A join could make a split of any size.
  if (run.isSmall(input) || input.steps.some(({ operator }) => operator === 'probeJoin')) return undefined
  const first = (flow: Flow) => sliced(flow, 0, limit, run, node)
  if (keys.length === 1 && !descending) {
    if (!(await isAscendingOn(input, fields[position]!, run))) return undefined
    const flow = projected(input, output.map(passThrough))
    return fromEnd || limit === Infinity ? flow : first(flow)
  }
  const few = limit <= run.morselRows
  const splits =
    !fromEnd && (await splitsOfAscending(input, fields[position]!, few ? run.morselRows : run.splitRows, run))
  if (!splits) return undefined
  // As a stream, it starts on the calling thread, where one split is often enough.
  const ranges = { ...input, splits: descending ? splits.reverse() : splits, rows: few ? undefined : input.rows }
  const sort = step('sort', { keys, limit, output: positionsOf(output, fields) }, node)
  return limit === Infinity ? withStep(ranges, sort, output) : first(withStep(ranges, asPartial(sort), output))
}

async function planRows(
  node: Sort,
  limit: number,
  fromEnd: boolean,
  run: Run,
  wanted: readonly Field[],
): Promise<Flow> {
  if (node.collation === 'source') {
    fail(
      'UNSUPPORTED',
      "A sort with collation: 'source' must run in a database, but this one would run locally. " +
        'Sort directly on the database scan with pushdown on, or leave out the option to sort by UTF-8 bytes.',
    )
  }
  if (limit === 0) return flowOfBatches(wanted, [], run.splitRows)
  const list = new ColumnList()
  for (const field of wanted) list.add(field)
  const keys = node.keys.map((key) => list.addKey(key))
  const read = fieldsIn(list.columns.map((column) => column.expr))
  const input = projected(await run.plan(node.input, read), list.columns)
  const job = { node, run, fields: input.fields, keys, limit, fromEnd }
  return (await presorted(input, job, wanted)) ?? sortFlow(input, job, wanted, true)
}

export const planSort: Planner<Sort> = (node, run, wanted = fieldsOf(node)) =>
  planRows(node, node.limit ?? Infinity, false, run, wanted)

/** A flow that ends in the last `count` rows of a sort. */
export const planSortEnd = (node: Sort, count: number, run: Run, wanted: readonly Field[]): Promise<Flow> =>
  planRows(node, count, true, run, wanted)
