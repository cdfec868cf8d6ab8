import { type Call, type Field, isCall, TRUE } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Assignment, Filter, LocalFilter, Plan, Project } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import type { KeyCondition } from '../operators/filter.js'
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

export const isKeyFilter = (node: Plan): node is Filter & { predicate: Call<'joinKeys'> } =>
  node.kind === 'filter' && isCall(node.predicate, 'joinKeys')

/** The join keys just below a filter are tested in the same step, so that rows are gathered once. */
export const planFilter: Planner<Filter | LocalFilter> = async (node, run, wanted) => {
  const predicate = isKeyFilter(node) ? TRUE : node.predicate
  const keys: KeyCondition[] = []
  let below = isKeyFilter(node) ? node : node.input
  for (; isKeyFilter(below); below = below.input) {
    const filter = run.keyFilters.get(below.predicate.options.slot)
    if (filter !== undefined) keys.push({ key: below.predicate.args[0]!, filter })
  }
  if (predicate === TRUE && keys.length === 0) return run.plan(below, wanted)
  const output: readonly Field[] = wanted ?? fieldsOf(node)
  const input = await run.plan(below, fieldsIn([...output, predicate, ...keys.map(({ key }) => key)]))
  return withStep(input, step('filter', { input: input.fields, predicate, keys, output }, node), output)
}
