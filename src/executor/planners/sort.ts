import type { Batch } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Sort } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, flowOfBatches, flowOfStream, rowsIn, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, reader, step } from '../pipeline/steps.js'
import type { KeyPosition } from '../sort/order.js'
import { chooseSplitters } from '../sort/splitters.js'
import { ColumnList } from './column-list.js'
import { flowOfChunks, partitionCount } from './exchange.js'
import { projected } from './rowwise.js'
import { rowsBetween } from './slice.js'

interface Job {
  readonly node: Sort
  readonly run: Run
  readonly fields: readonly Field[]
  readonly keys: readonly KeyPosition[]
  readonly limit: number
}

/** Gives the rows again as splits of ascending key ranges. */
async function exchangeByRange(batches: readonly Batch[], { node, run, fields, keys }: Job): Promise<Flow> {
  const flow = flowOfBatches(fields, batches, run.splitRows)
  const splits = [...(flow.splits as Iterable<Batch[]>)].map((split, i, all) =>
    split.map((batch) => ({ ...batch, tag: i / all.length })),
  )
  const splitters = chooseSplitters(batches, keys, partitionCount(flow.rows, run))
  const partition = asPartial(step('partitionByRange', { keys, splitters }, node))
  const chunks = await run.collect<Int32Array>(withStep({ ...flow, splits }, partition))
  return { ...flowOfChunks(fields, chunks, run), reader: reader('pieces', chunks) }
}

/** The first rows in order. Where `final`, they count as the node's rows in a profile. */
async function sorted(batches: readonly Batch[], job: Job, output: readonly Field[], final: boolean): Promise<Flow> {
  const { node, run, fields, keys, limit } = job
  const rows = rowsIn(batches)
  const small = rows <= run.splitRows
  const ranges = small ? flowOfBatches(fields, batches, Infinity) : await exchangeByRange(batches, job)
  const sort = step('sort', { keys, limit, output: positionsOf(output, fields) }, node)
  const exact = small || limit >= rows
  const flow = withStep(ranges, exact && final ? sort : asPartial(sort), output)
  if (exact) return flow
  if (final) run.options.stats?.add(node, limit, 0)
  return flowOfStream(output, rowsBetween(run.stream(flow), 0, limit), run.splitRows, limit)
}

/** Reads the input, and keeps little more than the rows that may be among the first. */
async function gather(input: Flow, job: Job): Promise<Batch[]> {
  const { node, run, fields, keys, limit } = job
  const filtered = limit <= run.splitRows
  const flow = filtered
    ? withStep(input, asPartial(step('keepContenders', { input: fields, keys, limit }, node)))
    : input
  let held: Batch[] = []
  let rows = 0
  for await (const batch of run.stream(flow)) {
    held.push(batch)
    rows += batch.length
    if (rows < limit * 3 + run.splitRows / 2) continue
    held = await run.collect(await sorted(held, job, fields, false))
    rows = limit
  }
  return held
}

export const planSort: Planner<Sort> = async (node, run, wanted = fieldsOf(node)) => {
  if (node.collation === 'source') {
    fail(
      'UNSUPPORTED',
      "A sort with collation: 'source' must run in a database, but this one would run locally. " +
        'Sort directly on the database scan with pushdown on, or leave out the option to sort by UTF-8 bytes.',
    )
  }
  const { limit = Infinity } = node
  if (limit === 0) return flowOfBatches(wanted, [], run.splitRows)
  const list = new ColumnList()
  for (const field of wanted) list.add(field)
  const keys = node.keys.map((key) => list.addKey(key))
  const read = fieldsIn(list.columns.map((column) => column.expr))
  const input = projected(await run.plan(node.input, read), list.columns)
  const job = { node, run, fields: input.fields, keys, limit }
  return sorted(await gather(input, job), job, wanted, true)
}
