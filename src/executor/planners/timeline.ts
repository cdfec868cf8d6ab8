import { type Expr, type Field, literal } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { AsofJoin, IntervalJoin, Plan } from '../../core/plan.js'
import { fieldsOf, passThrough } from '../../core/plan-tree.js'
import { pickColumns } from '../morsel.js'
import { flowOfBatches, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, step } from '../pipeline/steps.js'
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

function tiesOf(node: AsofJoin | IntervalJoin): TimelineOptions['ties'] {
  if (node.kind === 'intervalJoin') return 'all'
  return node.strategy === 'forward' ? 'first' : 'last'
}

/** Holds the right side in memory, ordered within each key, and streams the left side past it. */
export const planTimelineJoin: Planner<AsofJoin | IntervalJoin> = async (node, run, wanted = fieldsOf(node)) => {
  const keysOn = (side: 'left' | 'right') => node.keys.map((key) => key[side])
  const rightPoints = node.kind === 'asofJoin' ? [node.rightOn] : [node.start, node.end]
  const right = await planSide(node.right, wanted, keysOn('right'), rightPoints, run)
  const held = flowOfBatches(right.flow.fields, await run.collect(right.flow), Infinity)
  if (held.rows === 0 && node.kind === 'intervalJoin' && node.how === 'inner') {
    return flowOfBatches(wanted, [], run.splitRows)
  }
  const left = await planSide(node.left, wanted, keysOn('left'), [node.on], run)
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
