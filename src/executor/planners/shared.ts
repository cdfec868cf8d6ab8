import type { Batch } from '../../core/column.js'
import type { Plan, Shared, With } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { definitionsIn } from '../../core/shared-plans.js'
import { flowOfBatches, rowsIn } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { projected } from './rowwise.js'

interface Held {
  readonly plan: Plan
  batches?: Promise<Batch[]>
}

const heldIn = new WeakMap<Run, Map<number, Held>>()

export const planWith: Planner<With> = (node, run, wanted) => {
  heldIn.set(run, new Map(definitionsIn(node).map(([slot, plan]) => [slot, { plan }])))
  return run.plan(node.inputs[0]!, wanted)
}

/** The first use runs the definition, so one that no use reaches never runs. */
export const planShared: Planner<Shared> = async (node, run) => {
  const held = heldIn.get(run)!.get(node.slot)!
  held.batches ??= run.plan(held.plan).then((flow) => run.collect(flow))
  const batches = await held.batches
  run.options.stats?.add(node, rowsIn(batches), 0)
  return projected(flowOfBatches(fieldsOf(held.plan), batches, run.splitRows), node.columns)
}
