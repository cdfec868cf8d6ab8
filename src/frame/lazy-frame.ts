import type { RecordBatch } from 'apache-arrow'
import { splitBatch } from '../core/slice.js'
import type { RunOptions, TableResolver } from '../core/source.js'
import type { DataType } from '../core/types.js'
import { RunStats } from '../executor/stats.js'
import { explainPlan } from '../pushdown/explain/index.js'
import { checkChoice, checkFunction, invalid } from './arguments.js'
import { toRecordBatch } from './arrow.js'
import { namesOf } from './bind/columns.js'
import { DataFrame } from './data-frame.js'
import { type CacheOptions, cache } from './operators/cache.js'
import { drop, rename, select, withColumns } from './operators/columns.js'
import { type DebugRequest, debug } from './operators/debug.js'
import { GroupBy, type GroupByOptions } from './operators/group-by.js'
import { type JoinOptions, join } from './operators/join.js'
import { filter, type SortOptions, slice, sort } from './operators/rows.js'
import { type TimeSeriesOptions, withHistory } from './operators/time-series.js'
import { Profile } from './profile.js'
import { type Recipe, type Step, stepRecipe, tableRecipe } from './recipe.js'
import { describe, gather, prepare, run, stream } from './run.js'
import type { ColumnName, OneOrMany, Reading, Selection } from './types/exprs.js'
import type { Joined } from './types/joins.js'
import type { Dropped, Renamed, Selected, WithColumns } from './types/rows.js'
import type { Converted, UntypedRow } from './types/values.js'
import { checkValueOptions, type ValueOptions } from './values/options.js'
import { batchToRows } from './values/to-js.js'

type Selections<Row> = readonly OneOrMany<Selection<Row>>[]

/** The options of `explain`. */
export interface ExplainOptions extends RunOptions {
  readonly format?: 'text' | undefined
}

/** So that `iterRows` holds few objects at a time, however large the batches are. */
const ROWS_PER_CONVERSION = 4096

export const frameOf = <Row>(resolver: TableResolver): LazyFrame<Row> => new LazyFrame(tableRecipe(resolver))

function recipeOf(subject: string, frame: unknown): Recipe {
  return frame instanceof LazyFrame ? frame.recipe : invalid(subject, 'a LazyFrame (a DataFrame has lazy())', frame)
}

/** A query that has not run yet. Its methods give new frames and do no I/O, except those that return a promise. */
export class LazyFrame<out Row = UntypedRow> {
  /** For the compiler only. */
  declare readonly '~row': Row

  /** @internal */
  constructor(readonly recipe: Recipe) {}

  #then<Next>(step: Step): LazyFrame<Next> {
    return new LazyFrame(stepRecipe([this.recipe], step))
  }

  /** Keeps the rows on which every condition is true. An `undefined` condition is skipped. */
  filter(...conditions: readonly OneOrMany<Reading<ColumnName<Row>> | boolean | undefined>[]): LazyFrame<Row> {
    return this.#then(filter(conditions))
  }

  /** Gives these columns only. If all are aggregates or constants, there is one row. */
  select<const Items extends Selections<Row>>(...columns: Items): LazyFrame<Selected<Row, Items>> {
    return this.#then(select(columns))
  }

  /** Adds columns, or replaces those of the same name. The expressions do not see each other's results. */
  withColumns<const Items extends Selections<Row>>(...columns: Items): LazyFrame<WithColumns<Row, Items>> {
    return this.#then(withColumns('withColumns', columns))
  }

  /** Leaves columns out. */
  drop<const Names extends readonly OneOrMany<ColumnName<Row>>[]>(...names: Names): LazyFrame<Dropped<Row, Names>> {
    return this.#then(drop(names))
  }

  /** Renames columns, all at once: `{ old: 'new' }`. */
  rename<const Names extends { readonly [Old in keyof Names]: Old extends keyof Row ? string : never }>(
    names: Names,
  ): LazyFrame<Renamed<Row, Names>> {
    return this.#then(rename(names))
  }

  /** Orders the rows. Ties keep their order, and nulls come first unless `nullsLast` is set. */
  sort(by: OneOrMany<Selection<Row>>, options: SortOptions = {}): LazyFrame<Row> {
    return this.#then(sort(by, options))
  }

  /** The first rows, or any rows where there is no order. */
  head(length = 5): LazyFrame<Row> {
    return this.#then(slice('head', 0, length))
  }

  /** `length` rows from `offset` on, or all of them. A negative offset counts from the end. */
  slice(offset: number, length = Infinity): LazyFrame<Row> {
    return this.#then(slice('slice', offset, length))
  }

  /** Groups the rows with equal keys, for `agg`. Null is one group. */
  groupBy<const Keys extends Selections<Row>>(...keys: [...Keys, GroupByOptions]): GroupBy<Row, Keys>
  groupBy<const Keys extends Selections<Row>>(...keys: Keys): GroupBy<Row, Keys>
  groupBy(...keys: readonly unknown[]): GroupBy<Row, never> {
    return new GroupBy(this.recipe, keys)
  }

  /** Pairs the rows with equal keys. Key columns appear once, except in a full join or where a key is computed. */
  join<Right, const Options extends JoinOptions<Row, Right>>(
    other: LazyFrame<Right>,
    options: Options,
  ): LazyFrame<Joined<Row, Right, Options>> {
    return new LazyFrame(stepRecipe([this.recipe, recipeOf('The right side of join', other)], join('join', options)))
  }

  /** A join that runs this side first and asks the other only for the keys it found. With none, that is never read. */
  filteredJoin<Right, const Options extends JoinOptions<Row, Right> & { how?: 'inner' | 'left' | 'semi' | 'anti' }>(
    other: LazyFrame<Right>,
    options: Options,
  ): LazyFrame<Joined<Row, Right, Options>> {
    const right = recipeOf('The right side of filteredJoin', other)
    return new LazyFrame(stepRecipe([this.recipe, right], join('filteredJoin', options)))
  }

  /**
   * Computes columns in the order of `indexCol`, and declares how much history they need. A later filter on the index
   * or a linked column reaches the source as a range on the index, widened by `lookback` and `lookahead`.
   */
  tsWithColumns<Next>(
    compute: (frame: LazyFrame<Row>) => LazyFrame<Next>,
    options: TimeSeriesOptions<ColumnName<Row>, NoInfer<ColumnName<Next>>>,
  ): LazyFrame<Next>
  tsWithColumns<const Items extends OneOrMany<Reading<ColumnName<Row>>>>(
    columns: Items,
    options: TimeSeriesOptions<ColumnName<Row>, NoInfer<ColumnName<WithColumns<Row, [Items]>>>>,
  ): LazyFrame<WithColumns<Row, [Items]>>
  tsWithColumns(work: unknown, options: TimeSeriesOptions): unknown {
    const compute = (sorted: Recipe) =>
      typeof work === 'function'
        ? recipeOf('What the function of tsWithColumns returns', work(new LazyFrame(sorted)))
        : stepRecipe([sorted], withColumns('tsWithColumns', [work]))
    return new LazyFrame(withHistory(this.recipe, options, compute))
  }

  /** Keeps each column in memory from the first time that a query needs it, so that later ones skip the source. */
  cache(options: CacheOptions<ColumnName<Row>>): LazyFrame<Row> {
    return new LazyFrame(cache(this.recipe, options))
  }

  /** Prints, or passes to the listener, the request that reaches this point on each run. It never changes the plan. */
  debug(listener?: (request: DebugRequest) => void): LazyFrame<Row> {
    return this.#then(debug(listener))
  }

  /** Calls a function with this frame, so that steps of your own fit into a chain. */
  pipe<Args extends readonly unknown[], Result>(fn: (frame: this, ...args: Args) => Result, ...args: Args): Result {
    return checkFunction('The argument of pipe', fn)(this, ...args)
  }

  /** The type of each column. It checks the whole query and reads no rows. */
  async schema(options: RunOptions = {}): Promise<Record<ColumnName<Row>, DataType>> {
    const columns = await describe(this.recipe, options)
    return Object.fromEntries(columns.map(({ name, type }) => [name, type])) as Record<ColumnName<Row>, DataType>
  }

  /** The plan: what each source is sent, and what stays local and why. It reads no rows. */
  async explain(options: ExplainOptions = {}): Promise<string> {
    const { plan } = await prepare(this.recipe, options)
    checkChoice('"format" of explain', options.format ?? 'text', ['text'])
    return explainPlan(plan)
  }

  /** Runs the query, and measures the rows, bytes and time of each step. */
  async profile(options: RunOptions = {}): Promise<Profile<Row>> {
    const query = await prepare(this.recipe, options)
    const stats = new RunStats()
    const { columns, batches } = await gather(query, options, stats)
    return new Profile(new DataFrame<Row>(columns, batches), query.plan, stats)
  }

  /** Runs the query and holds its whole result. */
  async collect(options: RunOptions = {}): Promise<DataFrame<Row>> {
    const { columns, batches } = await run(this.recipe, options)
    return new DataFrame<Row>(columns, batches)
  }

  /** Streams the result as Arrow record batches. Leaving the loop early stops the query. */
  async *iterBatches(options: RunOptions = {}): AsyncGenerator<RecordBatch, void> {
    const query = await prepare(this.recipe, options)
    for await (const batch of stream(query, options)) if (batch.length > 0) yield toRecordBatch(batch, query.columns)
  }

  /** Streams the result as the rows of `toRows()`. Leaving the loop early stops the query. */
  async *iterRows<const Options extends RunOptions & ValueOptions = Record<never, never>>(
    options: Options = {} as Options,
  ): AsyncGenerator<Converted<Row, Options>, void> {
    const query = await prepare(this.recipe, options)
    checkValueOptions(options)
    const names = namesOf(query.columns)
    for await (const batch of stream(query, options)) {
      for (const part of splitBatch(batch, ROWS_PER_CONVERSION)) {
        for (const row of batchToRows<Converted<Row, Options>>(part, names, options)) yield row
      }
    }
  }
}
