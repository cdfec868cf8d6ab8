// The servers, tables and files that the docs speak of.
import { mkdirSync, utimesSync } from 'node:fs'
import { col, lazyFrame } from 'downdraft'
import { postgres, trades } from './fixtures.js'

/** Any address but PostgreSQL's and S3's, which have stand-ins, and Datadog, which needs no address. */
export const needsOutsideService = (text: string) => /\b(?!postgres:|s3:)\w+:\/\/|scanDatadog/.test(text)

/** The test server stands in for PostgreSQL, and folders for buckets. */
export const withStandIns = (text: string) =>
  text
    .replace(/postgres:\/\/[^'"`\s]+/g, postgres.url)
    .replaceAll("'market.", `'${postgres.name}.`)
    .replaceAll('s3://', '')

// Enough rows for each key that grouping on the server pays.
await postgres.run(`
  create table trades as
    select id, (array['XOM', 'SHEL', 'AAPL', 'MSFT'])[id % 4 + 1] as symbol, 100 + id % 7 * 0.25::float8 as price,
      id % 100 as size, date '2024-01-01' + id % 600 as day
    from generate_series(1, 3000) as id;
  create view quotes as select * from trades;
  create view prices as select symbol, day, max(price) as close, sum(size) as volume from trades group by 1, 2;
  create table orders as select id % 3 as product, id as amount from generate_series(1, 9) as id;
  create table products as select 1 as product, text 'tools' as category;
  analyze trades`)

const symbols = lazyFrame({ symbol: ['XOM', 'SHEL', 'AAPL'], sector: ['Energy', 'Energy', 'Technology'] })

const FILES: Record<string, () => Promise<unknown>> = {
  'README.md': () => symbols.sinkDelta('lake/symbols'),
  'docs/sinks/databases.md': () => trades.select('id', 'symbol', 'price', 'size', 'day').sinkParquet('trades.parquet'),
  'docs/sources/csv.md': () => trades.select(col('price').alias('total')).sinkCsv('orders/2025.csv'),
  'docs/sources/duckdb.md': () => trades.sinkDb('trades', 'duckdb:market.duckdb'),
  'docs/sources/ipc-and-ndjson.md': () =>
    lazyFrame([{ at: '2025-01-06T09:30:00Z', level: 'error' }]).sinkNdjson('logs/web/today.ndjson.gz'),
  async 'docs/sources/delta.md'() {
    for (const table of ['lake/trades', 'data/trades']) await trades.sinkDelta(table)
    const committed = new Date('2025-01-06')
    utimesSync('data/trades/_delta_log/00000000000000000000.json', committed, committed)
  },
  async 'docs/sources/parquet.md'() {
    for (const name of ['data/trades/all', 'lake/trades/2025-01', 'lake/late/today']) {
      await trades.sinkParquet(`${name}.parquet`)
    }
  },
  async 'docs/sources/sqlite.md'() {
    mkdirSync('data')
    await trades.sinkDb('trades', 'sqlite:data/market.db')
  },
}

/** Writes the files that a page reads into the working directory. */
export const prepare = async (page: string) => FILES[page]?.()
