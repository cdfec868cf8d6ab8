import type { Plan, Shared, With } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { definitionsIn } from '../../core/shared-plans.js'
import type { Planner, Run } from '../pipeline/run.js'
import { Store } from '../spill/store.js'
import { projected } from './rowwise.js'

interface Held {
  readonly plan: Plan
  store?: Promise<Store>
}

const heldIn = new WeakMap<Run, Map<number, Held>>()

export const planWith: Planner<With> = (node, run, wanted) => {
  heldIn.set(run, new Map(definitionsIn(node).map(([slot, plan]) => [slot, { plan }])))
  return run.plan(node.inputs[0]!, wanted)
}

/** The first use runs the definition, so one that no use reaches never runs. */
export const planShared: Planner<Shared> = async (node, run) => {
  const held = heldIn.get(run)!.get(node.slot)!
  held.store ??= run.plan(held.plan).then((flow) => new Store(run, node, 1).fill(flow))
  const flow = (await held.store).read(fieldsOf(held.plan))
  run.options.stats?.add(node, flow.rows!, 0)
  return projected(flow, node.columns)
}
