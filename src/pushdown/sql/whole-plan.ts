import type { Plan } from '../../core/plan.js'
import { fieldsOf, inputsOf, transformPlan } from '../../core/plan-tree.js'
import { definitionsIn } from '../../core/shared-plans.js'
import { nodesOf } from '../../core/tree.js'
import { backingOf } from '../sql-tables.js'
import { DerivedTable } from './derived-table.js'
import { Refusal, type Sql } from './dialect.js'
import { PlanTranslator, readsOf } from './plan-translator.js'
import type { CompiledSql } from './select.js'

/**
 * Writes a statement around a query. `select` gives what to select for the value of each of its columns, and `around`
 * the statement. It gives `undefined` where `select` does, or where the database cannot run the query exactly.
 */
export type WholePlan = (
  select: (value: Sql, position: number) => Sql | undefined,
  around: (query: Sql) => Sql,
) => CompiledSql | undefined

/** An optimized plan as SQL, if all that it reads is in this database. Rows on the wire are no concern here. */
export function wholePlanIn(database: object, optimized: Plan): WholePlan | undefined {
  const definitions = new Map<number, Plan>()
  const unsent = (plan: Plan) =>
    transformPlan(plan, (node) => {
      if (node.kind !== 'scan' || !(node.table instanceof DerivedTable)) return node
      for (const [slot, definition] of node.table.origin.definitions) definitions.set(slot, definition)
      return node.table.origin.plan
    })
  if (optimized.kind === 'with')
    for (const [slot, plan] of definitionsIn(optimized)) definitions.set(slot, unsent(plan))
  const body = unsent(optimized.kind === 'with' ? inputsOf(optimized)[0]! : optimized)

  const nodes = [...nodesOf([body], (node) => readsOf(node, definitions))]
  const sources = nodes.flatMap((node) => (node.kind === 'scan' ? [backingOf(node.table)?.source] : []))
  if (sources.length === 0 || sources.some((source) => source?.database !== database)) return undefined
  return (select, around) => {
    const statement = new PlanTranslator(sources[0]!, definitions).within(body, fieldsOf(body), select, around)
    return statement instanceof Refusal ? undefined : statement
  }
}
