import type { Batch } from '../core/column.js'
import { throwIfCancelled } from '../core/errors.js'
import { JoinKeys } from '../core/join-keys.js'
import type { Plan } from '../core/plan.js'
import { fieldsOf } from '../core/plan-tree.js'
import type { RunOptions } from '../core/source.js'
import type { NamedType } from '../core/types.js'
import { execute } from '../executor/execute.js'
import type { RunStats } from '../executor/stats.js'
import { optimize } from '../pushdown/optimize.js'
import { attachProbes, type Probe } from '../pushdown/probes.js'
import { checkBoolean, checkInteger, checkObject, invalid } from './arguments.js'
import { planOf, type Recipe } from './recipe.js'

/** A query that is ready to run. */
export interface Prepared {
  readonly plan: Plan
  readonly probes: readonly Probe[]
  readonly columns: readonly NamedType[]
}

export interface Result {
  readonly columns: readonly NamedType[]
  readonly batches: readonly Batch[]
}

/** The names of the options that every running or writing call takes. */
export const RUN_OPTIONS = ['signal', 'threads', 'batchSize', 'pushdown', 'optimize'] as const

export function checkRunOptions(options: RunOptions): void {
  const { signal, threads, batchSize, pushdown, optimize } = checkObject('The run options', options)
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    invalid('"signal"', 'an AbortSignal', signal)
  if (threads !== undefined) checkInteger('"threads"', threads, 1)
  if (batchSize !== undefined) checkInteger('"batchSize"', batchSize, 1)
  if (pushdown !== undefined) checkBoolean('"pushdown"', pushdown)
  if (optimize !== undefined) checkBoolean('"optimize"', optimize)
}

const columnsOf = (plan: Plan): NamedType[] => fieldsOf(plan).map(({ name, type }) => ({ name, type }))

function bind(recipe: Recipe, options: RunOptions): Promise<Plan> {
  checkRunOptions(options)
  throwIfCancelled(options.signal)
  return planOf(recipe, options)
}

export async function describe(recipe: Recipe, options: RunOptions): Promise<NamedType[]> {
  return columnsOf(await bind(recipe, options))
}

export async function prepare(recipe: Recipe, options: RunOptions): Promise<Prepared> {
  const written = await bind(recipe, options)
  const { plan, probes } = optimize(written, options)
  return { plan, probes, columns: columnsOf(written) }
}

export async function* stream(
  { plan, probes }: Pick<Prepared, 'plan' | 'probes'>,
  options: RunOptions,
  stats?: RunStats,
): AsyncGenerator<Batch> {
  const joinKeys = new JoinKeys()
  const reportRest = attachProbes(probes, joinKeys)
  yield* execute(plan, { ...options, joinKeys, stats })
  reportRest()
}

export async function gather(query: Prepared, options: RunOptions, stats?: RunStats): Promise<Result> {
  const batches: Batch[] = []
  for await (const batch of stream(query, options, stats)) batches.push(batch)
  return { columns: query.columns, batches }
}

export async function run(recipe: Recipe, options: RunOptions): Promise<Result> {
  return gather(await prepare(recipe, options), options)
}
