import { type Expr, type Field, literal } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { AsofJoin, IntervalJoin, Plan } from '../../core/plan.js'
import { fieldsOf, passThrough, rightPointsOf } from '../../core/plan-tree.js'
import { pickColumns } from '../morsel.js'
import { flowOfBatches, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, step } from '../pipeline/steps.js'
import { publishBounds } from '../timeline/publish-bounds.js'
import type { Timeline, TimelineOptions } from '../timeline/timeline.js'
import { ColumnList } from './column-list.js'
import { projected } from './rowwise.js'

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
  const batches = await run.collect(side.flow)
  const canMatch = await publishBounds(node, { ...side, batches }, run)
  return { ...side, canMatch, flow: flowOfBatches(side.flow.fields, batches, run.splitRows) }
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
  const batches = await run.collect(right.flow)
  const canMatch = early !== undefined || (await publishBounds(node, { ...right, batches }, run))
  const held = flowOfBatches(right.flow.fields, batches, Infinity)
  if ((held.rows === 0 || !canMatch) && node.kind === 'intervalJoin' && node.how === 'inner') {
    return flowOfBatches(wanted, [], run.splitRows)
  }
  const left = early ?? (await openLeft())
  if (held.rows === 0) {
    const nulls = right.fields.map((field) => ({ field, expr: literal(null, field.type) }))
    return projected(left.flow, [...left.fields.map(passThrough), ...nulls], node)
  }

  const building = { keys: right.keys, point: right.points[0]!, end: right.points[1], ties: tiesOf(node) }
  const [built] = await run.collect<Timeline>(withStep(held, asPartial(step('buildTimeline', building, node))))
  const payload = pickColumns(built!, right.output)
  const probe = { timeline: built!.tag!, payload, keys: left.keys, point: left.points[0]!, output: left.output }
  const probing =
    node.kind === 'asofJoin'
      ? step('probeAsof', { ...probe, strategy: node.strategy, tolerance: node.tolerance }, node)
      : step('probeIntervals', { ...probe, how: node.how, matches: node.matches }, node)
  return withStep(left.flow, probing, [...left.fields, ...right.fields])
}
