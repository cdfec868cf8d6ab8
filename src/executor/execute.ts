import type { Batch } from '../core/column.js'
import { fail } from '../core/errors.js'
import type { Plan } from '../core/plan.js'
import { fieldsOf, passThrough } from '../core/plan-tree.js'
import { splitBatch } from '../core/slice.js'
import { flowOfBatches } from './pipeline/flow.js'
import { type ExecutionOptions, type Planner, Run } from './pipeline/run.js'
import { planAggregate } from './planners/aggregate.js'
import { planApply } from './planners/apply.js'
import { planConcat } from './planners/concat.js'
import { planExplode } from './planners/explode.js'
import { planJoin } from './planners/join.js'
import { planPivot, planUnpivot } from './planners/pivot.js'
import { planReduce } from './planners/reduce.js'
import { planFilter, planProject, projected } from './planners/rowwise.js'
import { planScan } from './planners/scan.js'
import { planShared, planWith } from './planners/shared.js'
import { planSlice } from './planners/slice.js'
import { planSort } from './planners/sort.js'
import { planTimelineJoin } from './planners/timeline.js'
import { planWindow } from './planners/window.js'

const unoptimized: Planner = (node) => fail('INTERNAL', `A ${node.kind} node reached the executor.`)

const PLANNERS: { [Kind in Plan['kind']]: Planner<Extract<Plan, { kind: Kind }>> } = {
  aggregate: planAggregate,
  apply: planApply,
  asofJoin: planTimelineJoin,
  concat: planConcat,
  debug: unoptimized,
  empty: (node, run) => flowOfBatches(node.fields, [], run.splitRows),
  explode: planExplode,
  filter: planFilter,
  history: unoptimized,
  historyStart: unoptimized,
  intervalJoin: planTimelineJoin,
  join: planJoin,
  localFilter: planFilter,
  pivot: planPivot,
  project: planProject,
  reduce: planReduce,
  scan: planScan,
  shared: planShared,
  slice: planSlice,
  sort: planSort,
  unpivot: planUnpivot,
  window: planWindow,
  with: planWith,
}

const planNode: Planner = async (node, run, wanted) => {
  const flow = await (PLANNERS[node.kind] as Planner)(node, run, wanted)
  return wanted === undefined ? projected(flow, fieldsOf(node).map(passThrough)) : flow
}

/** Runs a plan. Batches have the columns of `fieldsOf(plan)`, are never empty, and are the caller's to keep. */
export async function* execute(plan: Plan, options: ExecutionOptions): AsyncGenerator<Batch> {
  const run = new Run(planNode, options)
  try {
    for await (const batch of run.stream(await run.plan(plan))) yield* splitBatch(batch, options.batchSize ?? Infinity)
  } finally {
    run.close()
  }
}
