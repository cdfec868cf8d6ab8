import { type Expr, type Field, literal } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { AsofJoin, IntervalJoin, Plan } from '../../core/plan.js'
import { fieldsOf, passThrough, rightPointsOf } from '../../core/plan-tree.js'
import { pickColumns } from '../morsel.js'
import { flowOfBatches, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, reader, step } from '../pipeline/steps.js'
import type { SpilledPartitions } from '../spill/read.js'
import { INDEXED, PINNED, Store } from '../spill/store.js'
import type { Matching } from '../spill/timeline.js'
import { publishBounds } from '../timeline/publish-bounds.js'
import type { Timeline, TimelineOptions } from '../timeline/timeline.js'
import { ColumnList } from './column-list.js'
import { inRowOrder, numbered } from './row-numbers.js'
import { projected } from './rowwise.js'
import { joinOnDisk } from './spilled-join.js'

/** One input, with the columns that the join reads computed. */
async function planSide(
  plan: Plan,
  wanted: readonly Field[],
  keys: readonly Expr[],
  points: readonly Expr[],
  run: Run,
) {
  const own = new Set(fieldsOf(plan).map(({ id }) => id))
  const fields = wanted.filter(({ id }) => own.has(id))
  const taken = new ColumnList()
  const place = (exprs: readonly Expr[]) => exprs.map((expr) => taken.add(expr))
  const positions = { output: place(fields), keys: place(keys), points: place(points) }
  const input = await run.plan(plan, fieldsIn([...fields, ...keys, ...points]))
  return { ...positions, fields, flow: projected(input, taken.columns) }
}

type Side = Awaited<ReturnType<typeof planSide>>

/** Runs the left side to its end, for the bounds that it sets on the right one. */
async function runFirst(side: Side, node: AsofJoin | IntervalJoin, run: Run) {
  const store = await new Store(run, node, 1).fill(side.flow)
  const canMatch = await publishBounds(node, { ...side, store }, run)
  return { ...side, canMatch, flow: store.drain(side.flow.fields) }
}

/** Joins a right side that has spilled, key by key, and sorts the rows back into the left side's order. */
async function joinSpilled(
  left: Side,
  right: Side,
  store: Store,
  building: TimelineOptions,
  node: AsofJoin | IntervalJoin,
  run: Run,
) {
  const { flow, row } = numbered(left.flow, run)
  const matching: Matching =
    node.kind === 'asofJoin'
      ? { kind: node.kind, strategy: node.strategy, tolerance: node.tolerance }
      : { kind: node.kind, how: node.how, matches: node.matches }
  const options = {
    building,
    payload: right.output,
    types: right.fields.map(({ type }) => type),
    left: { keys: left.keys, point: left.points[0]!, output: [...left.output, left.flow.fields.length] },
    matching,
    morselRows: run.morselRows,
  }
  const inputs = [
    { flow: store.drain(right.flow.fields), keys: right.keys },
    { flow, keys: left.keys },
  ] as const
  const readerOf = (partitions: SpilledPartitions) => reader('spilledTimeline', { ...partitions, ...options })
  const fields = [...left.fields, row, ...right.fields]
  return inRowOrder(
    await joinOnDisk({ inputs, bytes: store.spilledBytes, fields, readerOf }, node, run),
    [row],
    node,
    run,
  )
}

function tiesOf(node: AsofJoin | IntervalJoin): TimelineOptions['ties'] {
  if (node.kind === 'intervalJoin') return 'all'
  return node.strategy === 'forward' ? 'first' : 'last'
}

/**
 * Holds the right side in memory, ordered within each key, and streams the left side past it. Whichever side runs first
 * bounds the other.
 */
export const planTimelineJoin: Planner<AsofJoin | IntervalJoin> = async (node, run, wanted = fieldsOf(node)) => {
  const keysOn = (side: 'left' | 'right') => node.keys.map((key) => key[side])
  const openLeft = () => planSide(node.left, wanted, keysOn('left'), [node.on], run)
  const early = node.leftFirst ? await runFirst(await openLeft(), node, run) : undefined
  if (early?.flow.rows === 0) return flowOfBatches(wanted, [], run.splitRows)
  const needed: Plan = early?.canMatch === false ? { kind: 'empty', fields: fieldsOf(node.right) } : node.right
  const right = await planSide(needed, wanted, keysOn('right'), rightPointsOf(node), run)
  // Without keys all rows are needed at once, so spilling them would gain nothing.
  const store = await new Store(run, node, node.keys.length > 0 ? INDEXED : PINNED).fill(right.flow)
  const canMatch = early !== undefined || (await publishBounds(node, { ...right, store }, run))
  if ((store.rows === 0 || !canMatch) && node.kind === 'intervalJoin' && node.how === 'inner') {
    return flowOfBatches(wanted, [], run.splitRows)
  }
  const left = early ?? (await openLeft())
  if (store.rows === 0) {
    const nulls = right.fields.map((field) => ({ field, expr: literal(null, field.type) }))
    return projected(left.flow, [...left.fields.map(passThrough), ...nulls], node)
  }

  const sweeps = node.kind === 'asofJoin' && node.strategy === 'backward' && node.tolerance === undefined
  const building = { keys: right.keys, point: right.points[0]!, end: right.points[1], ties: tiesOf(node), sweeps }
  if (store.hasSpilled) return joinSpilled(left, right, store, building, node, run)
  const held = flowOfBatches(right.flow.fields, store.batches.splice(0), Infinity)
  const [built] = await run.collect<Timeline>(withStep(held, asPartial(step('buildTimeline', building, node))))
  const payload = pickColumns(built!, right.output)
  const probe = { timeline: built!.tag!, payload, keys: left.keys, point: left.points[0]!, output: left.output }
  const probing =
    node.kind === 'asofJoin'
      ? step('probeAsof', { ...probe, strategy: node.strategy, tolerance: node.tolerance }, node)
      : step('probeIntervals', { ...probe, how: node.how, matches: node.matches }, node)
  return store.releasedAfter(withStep(left.flow, probing, [...left.fields, ...right.fields]))
}
