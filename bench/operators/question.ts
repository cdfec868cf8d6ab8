import { col, type DataFrame, type LazyFrame, len, types } from 'downdraft'
import pl from 'nodejs-polars'
import { type Engines, randomBelow, THREADS } from '../engines.js'
import type { Case } from '../harness.js'

export const ROWS = Number(process.env.DOWNDRAFT_BENCH_ROWS ?? 10_000_000)

export interface Question {
  readonly name: string
  readonly sql: string
  readonly ours: () => LazyFrame
  readonly polars: () => pl.LazyDataFrame
  /** The columns whose sums, with the row count, are the answer that is compared. */
  readonly check: readonly string[]
  /** Compares only these first rows, so that a wrong order shows. */
  readonly firstRows?: number
}

export function caseOf({ duckdb }: Engines, question: Question, nulls: boolean): Case {
  const { name, sql, check, firstRows = Infinity } = question
  const limit = firstRows === Infinity ? '' : `limit ${firstRows}`
  const sums = check.map((column) => `sum(${column}::double)`).join(', ')
  return {
    name: `${name}${nulls ? ', with nulls' : ', no nulls'}`,
    threads: THREADS,
    runs: 3,
    ours: {
      run: () => question.ours().collect({ threads: THREADS }),
      async answer(frame: DataFrame) {
        const totals = check.map((column) => col(column).cast(types.float64).sum())
        const rows = frame.lazy().slice(0, firstRows)
        return Object.values((await rows.select(len(), ...totals).collect()).toRows()[0]!)
      },
    },
    peers: [
      {
        name: 'DuckDB',
        target: 0.8,
        run: () => duckdb.connection.run(sql),
        answer: async () => (await duckdb.rows(`select count(*)::double, ${sums} from (from (${sql}) ${limit})`))[0],
      },
      {
        name: 'nodejs-polars',
        target: 0.8,
        run: () => question.polars().collect(),
        answer(frame: pl.DataFrame) {
          const rows = frame.head(Math.min(firstRows, frame.height))
          return [rows.height, ...check.map((column) => rows.getColumn(column).cast(pl.Float64).sum())]
        },
      },
    ],
  }
}

/** SQL for the columns of a table, each with a twentieth of its values null if asked. */
export function tableSql(
  rows: number,
  nulls: boolean,
  nullable: Record<string, string>,
  filled: Record<string, string> = {},
) {
  const columns = [
    ...Object.entries(filled).map(([name, sql]) => `${sql} as ${name}`),
    ...Object.entries(nullable).map(([name, sql], i) =>
      nulls ? `case when ${randomBelow(20, 100 + i)} > 0 then ${sql} end as ${name}` : `${sql} as ${name}`,
    ),
  ]
  return `select ${columns.join(', ')} from range(${rows}) rows(i)`
}

export const price = (seed: number) => `${randomBelow(100_000_000, seed)} / 1e6`
export const label = (number: string, digits: number) => `printf('id%0${digits}d', ${number})`
