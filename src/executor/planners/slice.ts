import type { Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Plan, Slice } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { type Flow, flowOfBatches } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { sliced } from './row-range.js'
import { projected } from './rowwise.js'
import { planSortEnd } from './sort.js'

/** A flow that ends in the last `count` rows of a plan. A sort then need not order the rows before them. */
async function planEnd(plan: Plan, count: number, run: Run, wanted?: readonly Field[]): Promise<Flow> {
  const below = plan.kind === 'project' ? plan.input : plan
  if (below.kind !== 'sort' || below.limit !== undefined || count > run.splitRows) return run.plan(plan, wanted)
  if (plan.kind !== 'project') return planSortEnd(below, count, run, wanted ?? fieldsOf(plan))
  const read = fieldsIn(plan.columns.map((column) => column.expr))
  return projected(await planSortEnd(below, count, run, read), plan.columns, plan)
}

export const planSlice: Planner<Slice> = async (node, run, wanted) => {
  const { offset, length } = node
  if (length === 0) return flowOfBatches(fieldsOf(node), [], run.splitRows)
  const input = await (offset < 0 ? planEnd(node.input, -offset, run, wanted) : run.plan(node.input, wanted))
  return sliced(input, offset, length, run, node)
}
