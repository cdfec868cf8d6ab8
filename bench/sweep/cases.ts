// The forms that a case of the sweep is written in.
import type { DuckDBResult } from '@duckdb/node-api'
import type { DataFrame, Expr, LazyFrame, RunOptions } from 'downdraft'
import type pl from 'nodejs-polars'
import type { Engines } from '../engines.js'
import { randomBelow } from '../engines.js'
import { digestsLike } from './digest.js'
import type { Entrant, Field } from './race.js'

/** What a case runs on: its columns of the shape's table as `t`, and the shape's second table as `u`. */
export interface Setting {
  readonly engines: Engines
  readonly rows: number
  readonly options: RunOptions
  /** An empty folder, removed after the case. */
  readonly folder: string
  readonly ours: readonly [t: LazyFrame, u: LazyFrame]
  readonly polars: readonly [t: pl.DataFrame, u: pl.DataFrame]
  /** Defines `t` ahead of a query. */
  sql(query: string): string
}

export interface SweepCase {
  readonly name: string
  /** Text in which the names of the columns that the case reads stand as words. */
  readonly reads: string
  prepare(setting: Setting): Field | Promise<Field>
}

/** A table and the cases that run on it. Only the columns that the chosen cases read are generated. */
export interface Shape {
  readonly name: string
  /** Where set, the large size counts values and not rows. */
  readonly valuesPerRow?: number
  /** SQL for each column, from the row number `i`. */
  columns(rows: number): Record<string, string>
  /** The columns that peers hold as ENUM and Categorical. */
  readonly categories?: readonly string[]
  second?(rows: number): string
  readonly cases: readonly SweepCase[]
}

/** A query in each language. A peer that has no way to say it is left out. */
export interface Query {
  ours(): LazyFrame
  readonly sql?: string | undefined
  readonly polars?: (() => pl.LazyDataFrame) | undefined
  readonly isOrdered?: boolean
}

export const polarsPeer = <Result>(run: () => Result, answer: (result: Result) => unknown): Entrant<Result> => ({
  name: 'nodejs-polars',
  run,
  answer,
})

/** DuckDB keeps the result in its own chunks, with no conversion to JS. */
export function duckdbPeer({ duckdb }: Engines, sql: string, answer: (result: DuckDBResult) => unknown): Entrant {
  return {
    name: 'DuckDB',
    run: () => duckdb.connection.run(sql),
    answer,
    interrupt: () => duckdb.connection.interrupt(),
  }
}

export function fieldOf({ engines, options }: Setting, { ours, sql, polars, isOrdered }: Query): Field {
  let digests: ReturnType<typeof digestsLike>
  const peers: Entrant[] = []
  if (polars) {
    const run = () => polars().collectSync()
    peers.push(polarsPeer(run, (result) => digests.polars(result)))
  }
  if (sql) peers.push(duckdbPeer(engines, sql, () => digests.duckdb(engines, sql)))
  const answer = (result: DataFrame) => {
    digests = digestsLike(result, isOrdered)
    return digests.ours(result)
  }
  return { ours: { run: () => ours().collect(options), answer }, peers }
}

type Ours = (t: LazyFrame, u: LazyFrame) => LazyFrame
type Polars = (t: pl.LazyDataFrame, u: pl.LazyDataFrame) => pl.LazyDataFrame

const frameCase =
  (isOrdered: boolean) =>
  (name: string, reads: string, ours: Ours, sql?: string, polars?: Polars): SweepCase => ({
    name,
    reads,
    prepare: (setting) =>
      fieldOf(setting, {
        ours: () => ours(...setting.ours),
        sql: sql && setting.sql(sql),
        polars: polars && (() => polars(setting.polars[0].lazy(), setting.polars[1].lazy())),
        isOrdered,
      }),
  })

/** A frame operator, on the columns named in `reads`. */
export const frame = frameCase(false)
/** One whose order is part of the answer. */
export const ordered = frameCase(true)

/** An expression under `select`. */
export const expr = (name: string, ours: Expr, sql?: string, polars?: pl.Expr) =>
  frame(
    name,
    `${ours} ${sql}`,
    (t) => t.select(ours),
    sql && `select ${sql} from t`,
    polars && ((t) => t.select(polars)),
  )

/** An aggregate for each value of `key`. */
export const agg = (name: string, key: string, ours: Expr, sql?: string, polars?: pl.Expr) =>
  frame(
    `${name} by ${key}`,
    `${key} ${ours} ${sql}`,
    (t) => t.groupBy(key).agg(ours.alias('result')),
    sql && `select ${key}, ${sql} from t group by ${key}`,
    polars && ((t) => t.groupBy(key).agg(polars.alias('result'))),
  )

/** SQL for a number in (0, 1). */
export const uniform = (seed: number) => `((${randomBelow(1e9, seed)} + 0.5)::double / 1e9)`
/** SQL for a value that is null on nine rows of ten. */
export const mostlyNull = (sql: string, seed: number) => `case when ${randomBelow(10, 900 + seed)} = 0 then ${sql} end`
/** SQL for a whole number in [0, limit). The small ones are far more common: of a million, 0 takes a fifth of the rows. */
export const skewed = (limit: number, seed: number) =>
  `(floor(pow(${limit + 1}, pow(${uniform(seed)}, 2))) - 1)::bigint`
/** SQL for a word in one of several scripts. */
export const word = (number: string) =>
  `['Zürich', 'Москва', '東京都', 'São Paulo', 'Αθήνα', 'Kraków', '서울', 'café🙂', 'Reykjavík', 'plain'][1 + (${number}) % 10]`
