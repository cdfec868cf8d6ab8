import { fieldsIn } from '../../core/expr-tree.js'
import type { Explode } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { withStep } from '../pipeline/flow.js'
import type { Planner } from '../pipeline/run.js'
import { step } from '../pipeline/steps.js'
import { ColumnList } from './column-list.js'
import { projected } from './rowwise.js'

export const planExplode: Planner<Explode> = async (node, run, wanted = fieldsOf(node)) => {
  const items = node.columns.map(({ field }) => field)
  const repeated = wanted.filter(({ id }) => !items.some((item) => item.id === id))
  const taken = new ColumnList()
  const output = repeated.map((field) => taken.add(field))
  const lists = node.columns.map(({ field, expr }) => ({ name: field.name, position: taken.add(expr) }))
  const input = await run.plan(node.input, fieldsIn(taken.columns.map(({ expr }) => expr)))
  const flow = withStep(projected(input, taken.columns), step('explode', { lists, output }, node), [
    ...repeated,
    ...items,
  ])
  // Few rows may hold many items.
  return run.isSmall(flow) ? { ...flow, rows: undefined } : flow
}
