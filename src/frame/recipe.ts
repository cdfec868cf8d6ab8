import { fail } from '../core/errors.js'
import { newField } from '../core/expr.js'
import type { Plan } from '../core/plan.js'
import type { RunOptions, Table, TableResolver } from '../core/source.js'
import { nodesOf } from '../core/tree.js'
import { checkDistinct } from './bind/columns.js'

/** How to make a frame's plan, once the columns of its tables are known. */
export type Recipe = TableRecipe | StepRecipe

interface TableRecipe {
  readonly inputs: readonly []
  readonly size: 1
  readonly resolve: TableResolver
}

interface StepRecipe {
  readonly inputs: readonly Recipe[]
  /** Counts a recipe once for each use. */
  readonly size: number
  readonly build: (...inputs: Plan[]) => Plan
}

/** An operator with one input. */
export type Step = (input: Plan) => Plan

const MAX_STEPS = 100_000

export const tableRecipe = (resolve: TableResolver): Recipe => ({ inputs: [], size: 1, resolve })

export function stepRecipe(inputs: readonly Recipe[], build: (...inputs: Plan[]) => Plan): Recipe {
  const size = inputs.reduce((total, input) => total + input.size, 1)
  if (size > MAX_STEPS) {
    fail('LIMIT_EXCEEDED', `The query has over ${MAX_STEPS} steps. Collect a part of it and go on from that result.`)
  }
  return { inputs, size, build }
}

function scanOf(table: Table): Plan {
  checkDistinct(table.name, table.columns, 'Give them different names in the source.')
  const fields = table.columns.map(({ name, type }) => newField(name, type))
  return { kind: 'scan', table, fields, filters: [], keepOrder: table.ordered }
}

/** A recipe that is used twice is built twice, so that the sides of a self-join share no field. */
function build(root: Recipe, tables: ReadonlyMap<Recipe, Table>): Plan {
  const steps: Recipe[] = []
  const pending = [root]
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    steps.push(next)
    for (const input of next.inputs) pending.push(input)
  }
  const plans: Plan[] = []
  for (const step of steps.reverse()) {
    plans.push('build' in step ? step.build(...plans.splice(-step.inputs.length)) : scanOf(tables.get(step)!))
  }
  return plans[0]!
}

/** Finds the columns of all tables at once, and then resolves every name and type. Reads no rows. */
export async function planOf(root: Recipe, options: RunOptions): Promise<Plan> {
  const leaves = [...nodesOf<Recipe>([root], (recipe) => recipe.inputs)].filter((recipe) => 'resolve' in recipe)
  const tables = await Promise.all(leaves.map(async (leaf) => [leaf, await leaf.resolve(options)] as const))
  return build(root, new Map(tables))
}
