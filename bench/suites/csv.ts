// Reading and writing CSV. CSV_ROWS sets the size.
import { mkdtemp, rm } from 'node:fs/promises'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'
import { col, type DataFrame, type LazyFrame, len, scanCsv } from 'downdraft'
import type { Suite } from '../harness.js'

const ROWS = Number(process.env.CSV_ROWS ?? 5_000_000)
const WITHIN_HALF_AGAIN = 0.67

const TRADES = `select
    i as id,
    i * 7919 % 1000 as size,
    case when i % 10 <> 0 then (i % 99991) / 7 end as ratio,
    i * 31 % 1000000 / 100 as price,
    i % 3 = 0 as buy,
    date '2020-01-01' + (i % 2000)::integer as day,
    make_timestamp((1704067200 + i) * 1000000) as stamp,
    'S' || i % 500 as symbol,
    left(md5(i::varchar), 8 + i % 17) || if(i % 8 = 0, ', "noted"', '.') as note
  from range(${ROWS}) t(i)`

const TOTALS = `count(*), sum(id), sum(size), sum(ratio), sum(price), sum(buy::integer), sum(year(day)),
  sum(hour(stamp)), sum(length(symbol)), sum(length(note))`

const totalsOf = (frame: LazyFrame) =>
  frame.select(
    len(),
    ...['id', 'size', 'ratio', 'price', 'buy'].map((name) => col(name).sum()),
    col('day').dt.year().sum(),
    col('stamp').dt.hour().sum(),
    ...['symbol', 'note'].map((name) => col(name).str.lenChars().sum()),
  )

const numbersIn = (frame: DataFrame) => frame.toRows().map((row) => Object.values(row).map(Number))

const suite: Suite = async function* () {
  const threads = availableParallelism()
  const folder = await mkdtemp(join(tmpdir(), 'downdraft-bench-'))
  const [input, ours, theirs] = ['input', 'ours', 'theirs'].map((name) => join(folder, `${name}.csv`)) as [
    string,
    string,
    string,
  ]
  const instance = await DuckDBInstance.create(':memory:', { threads: String(threads) })
  const connection = await instance.connect()
  const ask = async (sql: string) => (await connection.runAndReadAll(sql)).getRows().map((row) => row.map(Number))
  const duckdb = (sql: string) => ({ name: 'DuckDB', target: WITHIN_HALF_AGAIN, run: () => ask(sql) })
  try {
    await connection.run(`create table trades as ${TRADES}; copy trades to '${input}'`)
    yield {
      name: 'total all 9 columns',
      threads,
      runs: 3,
      ours: { run: async () => numbersIn(await totalsOf(scanCsv(input)).collect({ threads })) },
      peers: [duckdb(`select ${TOTALS} from read_csv('${input}')`)],
    }
    const large = scanCsv(input).filter(col('size').gt(500)).groupBy('symbol').agg(col('price').sum()).sort('symbol')
    yield {
      name: 'filter and group on 3 columns',
      threads,
      runs: 3,
      ours: { run: async () => numbersIn(await large.select('price').collect({ threads })) },
      peers: [duckdb(`select sum(price) from read_csv('${input}') where size > 500 group by symbol order by symbol`)],
    }
    const trades = (await scanCsv(input).collect()).lazy()
    const readBack = (path: string) => () => ask(`select ${TOTALS} from read_csv('${path}')`)
    yield {
      name: 'write 9 columns',
      threads,
      runs: 3,
      ours: { run: () => trades.sinkCsv(ours, { threads }), answer: readBack(ours) },
      peers: [{ name: 'DuckDB', run: () => connection.run(`copy trades to '${theirs}'`), answer: readBack(theirs) }],
    }
  } finally {
    connection.closeSync()
    instance.closeSync()
    await rm(folder, { recursive: true })
  }
}

export default suite
