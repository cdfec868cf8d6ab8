import type { Column } from '../../core/column.js'
import { type AggregateCall, type Expr, newField } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Aggregate } from '../../core/plan.js'
import { isOrdered } from '../../core/plan-order.js'
import { fieldsOf, passThrough } from '../../core/plan-tree.js'
import { atAGlance, splitAggregates } from '../aggregates/index.js'
import type { AggregateOptions } from '../operators/aggregate.js'
import { type Flow, flowOfBatches, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, step } from '../pipeline/steps.js'
import { INDEXED, Store } from '../spill/store.js'
import { clusteredBy } from './clustered.js'
import { exchangeByHash } from './exchange.js'
import { estimateGroups, inKeyShares } from './many-groups.js'
import { inRowOrder, numbered } from './row-numbers.js'
import { isKeyFilter, projected } from './rowwise.js'

const exprsOf = (calls: readonly AggregateCall[]): Expr[] =>
  calls.flatMap((call) => (call.filter === undefined ? call.args : [...call.args, call.filter]))

/** With this many groups nearly every row of a split has its own, so aggregating early would only widen the rows. */
const TOO_MANY_GROUPS = 1 << 22

type Shape = Pick<AggregateOptions, 'keys' | 'calls' | 'filter' | 'scope' | 'partial'>

function aggregated(flow: Flow, shape: Shape, node: Aggregate, run: Run): Flow {
  const expectedRows = shape.scope === 'split' ? run.splitRows : (flow.rows ?? 1 << 20)
  const partialBytes = run.budget.partitionBytes * 2
  const whole = step('aggregate', { ...shape, input: flow.fields, expectedRows, partialBytes }, node)
  const fields = [...node.keys, ...shape.calls].map((column) => column.field)
  return withStep(flow, shape.partial ? asPartial(whole) : whole, fields)
}

const onOneThread = (flow: Flow, shape: Omit<Shape, 'scope' | 'partial'>, node: Aggregate, run: Run): Flow => ({
  ...aggregated(flow, { ...shape, scope: 'thread', partial: false }, node, run),
  serial: true,
})

/** Brings each group's rows together, and aggregates them there. The flow starts with the key columns. */
async function byPartition(flow: Flow, calls: readonly AggregateCall[], node: Aggregate, run: Run): Promise<Flow> {
  const keys = flow.fields.slice(0, node.keys.length)
  const exchanged = async (rows: Flow, all: readonly AggregateCall[]) => {
    const together = await exchangeByHash(rows, [...keys.keys()], node, run)
    return aggregated(together, { keys, calls: all, scope: 'split', partial: false }, node, run)
  }
  if (keys.length > 0 && !node.maintainOrder) return exchanged(flow, calls)
  const store = await new Store(run, node, INDEXED).fill(flow)
  const held = store.drain(flow.fields)
  if (keys.length === 0 || !store.hasSpilled) return onOneThread(held, { keys, calls }, node, run)
  const { flow: rows, row } = numbered(held, run)
  const first: AggregateCall = { field: newField('first', row.type), fn: 'min', args: [row], options: undefined }
  return inRowOrder(await exchanged(rows, [...calls, first]), [first.field], node, run)
}

/** Aggregates without keys that need no pipeline, since their rows are at hand and little of them is read. */
async function withoutPipeline(input: Flow, { calls }: Aggregate, run: Run): Promise<Flow | undefined> {
  const { origin, steps } = input
  const glance = origin && steps.length === 0 ? atAGlance(calls, origin.fields, origin.batches) : undefined
  if (glance === undefined) return undefined
  const columns: Column[] = []
  for (const read of glance.readers) {
    columns.push(read())
    await run.breathe()
  }
  input.done?.()
  const results = calls.map(({ field }, i) => ({ field, expr: glance.results[i]! }))
  return projected(flowOfBatches(glance.fields, [{ length: 1, columns }], run.splitRows), results)
}

export const planAggregate: Planner<Aggregate> = async (node, run) => {
  const { calls } = node
  const keys = node.keys.map((key) => key.expr)
  // A profile shows the rows that a filter keeps, which a fused loop does not count.
  const fuse = keys.length === 0 && run.options.stats === undefined
  const below = node.input
  const isPlainFilter = below.kind === 'filter' && !isKeyFilter(below) && !isKeyFilter(below.input)
  const fused = fuse && isPlainFilter && splitAggregates(calls) !== undefined ? below : undefined
  const filter = fused?.predicate
  const read = fieldsIn([...keys, ...exprsOf(calls), ...(filter === undefined ? [] : [filter])])
  const input = await run.plan(fused?.input ?? node.input, read)
  const direct = fuse && filter === undefined ? await withoutPipeline(input, node, run) : undefined
  if (direct !== undefined) return direct
  if (run.isSmall(input)) return onOneThread(input, { keys, calls, filter }, node, run)

  const plainKeys = keys.filter((key) => key.kind === 'column')
  const clustered = await clusteredBy(input, plainKeys, run)
  if (clustered !== undefined) {
    const { field } = node.keys.find(({ expr }) => expr.kind === 'column' && expr.id === clustered.clusteredOn)!
    return {
      ...aggregated(clustered, { keys, calls, scope: 'split', partial: false }, node, run),
      clusteredOn: field.id,
    }
  }

  const parts = splitAggregates(calls)
  const groups = parts === undefined || node.maintainOrder ? 0 : estimateGroups(input, keys)
  const shares = parts && (await inKeyShares(input, keys, parts.partial, groups, run))
  if (shares !== undefined) return aggregated(shares, { keys, calls, scope: 'split', partial: false }, node, run)

  if (parts === undefined || groups > TOO_MANY_GROUPS) {
    const keyColumns = keys.map((expr) => ({ field: newField('key', expr.type), expr }))
    return byPartition(
      projected(input, [...keyColumns, ...fieldsIn(exprsOf(calls)).map(passThrough)]),
      calls,
      node,
      run,
    )
  }

  // Outputs keep the order of the splits, so where order matters, partial results end with each split.
  const readsOrder = calls.some((call) => call.fn === 'first' || call.fn === 'last') && isOrdered(node.input)
  const scope = node.maintainOrder || readsOrder ? 'split' : 'thread'
  const partial = aggregated(input, { keys, calls: parts.partial, filter, scope, partial: true }, node, run)
  const merged = await byPartition(partial, parts.merge, node, run)
  return projected(merged, [...fieldsOf(node).slice(0, keys.length).map(passThrough), ...parts.finish])
}
