// Filters and aggregates over Parquet that DuckDB wrote with its defaults: one file, and a folder of many.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { col, date, type LazyFrame, len, scanParquet } from 'downdraft'
import pl from 'nodejs-polars'
import { openDuckdb } from '../../test/support/duckdb.js'
import { randomBelow, THREADS } from '../engines.js'
import type { Case } from '../harness.js'

const ROWS = Number(process.env.DOWNDRAFT_PARQUET_ROWS ?? 34_000_000)
const LAYOUTS = [
  { name: 'one file', files: 1, rows: Math.round((ROWS * 10) / 34) },
  { name: '100 files', files: 100, rows: ROWS },
]

/** A year of trades in the order of time. */
const trades = (start: number, end: number, rows: number) => `
  select i as id, date '2024-01-01' + (i * 366 // ${rows})::integer as day, 'S' || ${randomBelow(500, 1)} as symbol,
    (['XNYS', 'XNAS', 'XLON', 'XPAR', 'XTKS'])[${randomBelow(5, 2)} + 1] as venue,
    ${randomBelow(1_000_000, 3)} / 100 as price, ${randomBelow(1000, 4)} + 1 as size, md5(i::varchar)[:12] as reference
  from range(${start}, ${end}) r(i)`

interface Question {
  readonly ours: (trades: LazyFrame) => LazyFrame
  readonly sql: string
  readonly polars: (trades: pl.LazyDataFrame) => pl.LazyDataFrame
}

const QUESTIONS: Readonly<Record<string, Question>> = {
  'filter and sum': {
    ours: (t) => t.filter(col('size').gt(500), col('venue').eq('XLON')).select(col('price').mul(col('size')).sum()),
    sql: `select sum(price * size) from trades where size > 500 and venue = 'XLON'`,
    polars: (t) =>
      t
        .filter(
          pl
            .col('size')
            .gt(500)
            .and(pl.col('venue').eq(pl.lit('XLON'))),
        )
        .select(pl.col('price').mul(pl.col('size')).sum()),
  },
  'filter and group': {
    ours: (t) => t.filter(col('size').gt(100)).groupBy('symbol').agg(col('price').mean(), len()).sort('symbol'),
    sql: 'select symbol, avg(price), count(*) from trades where size > 100 group by 1 order by 1',
    polars: (t) =>
      t.filter(pl.col('size').gt(100)).groupBy('symbol').agg(pl.col('price').mean(), pl.len()).sort('symbol'),
  },
  'one month by venue': {
    ours: (t) =>
      t
        .filter(col('day').gte(date('2024-12-01')))
        .groupBy('venue')
        .agg(col('price').sum())
        .sort('venue'),
    sql: `select venue, sum(price) from trades where day >= date '2024-12-01' group by 1 order by 1`,
    polars: (t) =>
      t
        .filter(
          pl.col('day').gtEq(
            pl
              .lit(Date.UTC(2024, 11) / 86_400_000)
              .cast(pl.Int32)
              .cast(pl.Date),
          ),
        )
        .groupBy('venue')
        .agg(pl.col('price').sum())
        .sort('venue'),
  },
  'search in text': {
    ours: (t) => t.filter(col('reference').str.startsWith('ab')).select(len(), col('id').max()),
    sql: `select count(*), max(id) from trades where starts_with(reference, 'ab')`,
    polars: (t) => t.filter(pl.col('reference').str.startsWith('ab')).select(pl.len(), pl.col('id').max()),
  },
}

const plain = (rows: readonly (readonly unknown[])[]) =>
  rows.map((row) => row.map((value) => (typeof value === 'string' ? value : Number(value))))

export default async function* parquet(wanted: RegExp): AsyncIterable<Case> {
  const duckdb = await openDuckdb(THREADS)
  const root = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  try {
    // downdraft keeps footers between queries, so DuckDB may too.
    await duckdb.connection.run('set parquet_metadata_cache = true')
    for (const { name: layout, files, rows } of LAYOUTS) {
      const cases = Object.entries(QUESTIONS)
        .map(([name, question]) => ({ name: `${name}, ${layout}, ${(rows / 1e6).toFixed(1)} M rows`, question }))
        .filter(({ name }) => wanted.test(name))
      if (cases.length === 0) continue
      const folder = join(root, String(files))
      mkdirSync(folder)
      for (let file = 0; file < files; file++) {
        const select = trades(Math.floor((rows * file) / files), Math.floor((rows * (file + 1)) / files), rows)
        await duckdb.connection.run(`copy (${select}) to '${folder}/${String(file).padStart(3, '0')}.parquet'`)
      }
      const glob = `${folder}/*.parquet`
      for (const { name, question } of cases) {
        const ours = async () =>
          (await question.ours(scanParquet(glob)).collect({ threads: THREADS })).toRows().map(Object.values)
        const sql = question.sql.replace('trades', `'${glob}'`)
        const polars = (streaming: boolean) => ({
          name: streaming ? 'Polars, streaming' : 'Polars',
          run: async () => plain((await question.polars(pl.scanParquet(glob)).collect({ streaming })).rows()),
        })
        const peers = [
          { name: 'DuckDB', target: 1, run: async () => plain(await duckdb.rows(sql)) },
          polars(false),
          polars(true),
        ]
        yield { name, threads: THREADS, runs: 5, ours: { run: ours }, peers }
      }
    }
  } finally {
    duckdb.close()
    rmSync(root, { recursive: true })
  }
}
