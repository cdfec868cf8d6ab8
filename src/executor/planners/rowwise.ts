import type { Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Assignment, Filter, Plan, Project } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { type Flow, withStep } from '../pipeline/flow.js'
import type { Planner } from '../pipeline/run.js'
import { step } from '../pipeline/steps.js'

/** Computes columns from a flow, with no step where it gives them already. */
export function projected(flow: Flow, columns: readonly Assignment[], node?: Plan): Flow {
  const fields = columns.map((column) => column.field)
  const exprs = columns.map((column) => column.expr)
  const same =
    exprs.length === flow.fields.length &&
    exprs.every((expr, i) => expr.kind === 'column' && expr.id === flow.fields[i]!.id)
  return same ? { ...flow, fields } : withStep(flow, step('project', { input: flow.fields, exprs }, node), fields)
}

export const planProject: Planner<Project> = async (node, run) => {
  const read = fieldsIn(node.columns.map((column) => column.expr))
  return projected(await run.plan(node.input, read), node.columns, node)
}

export const planFilter: Planner<Filter> = async (node, run, wanted) => {
  const output: readonly Field[] = wanted ?? fieldsOf(node)
  const input = await run.plan(node.input, fieldsIn([...output, node.predicate]))
  return withStep(input, step('filter', { input: input.fields, predicate: node.predicate, output }, node), output)
}
