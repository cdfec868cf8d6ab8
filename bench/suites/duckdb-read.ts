import { DuckDBInstance } from '@duckdb/node-api'
import { scanDb } from 'downdraft'
import type { Suite } from '../harness.js'
import { totals } from '../trade-totals.js'

const ROWS = 2_000_000

const SETUP = `
  create table trades as select
    i as id,
    (i * 7919 % 1000)::integer as size,
    case when i % 10 <> 0 then (i % 99991) / 7 end as ratio,
    (i * 31 % 1000000 / 100)::decimal(12, 2) as price,
    i % 3 = 0 as buy,
    make_timestamptz((1704067200 + i) * 1000000) as "at",
    'S' || i % 500 as symbol,
    left(md5(i::varchar), 8 + i % 17) as note
  from range(${ROWS}) t(i)`

type Row = Record<string, unknown>

const NAMES = ['id', 'size', 'ratio', 'price', 'buy', 'at', 'symbol', 'note']

function* named(rows: readonly unknown[][]): Generator<Row> {
  for (const row of rows) yield Object.fromEntries(NAMES.map((name, i) => [name, row[i]]))
}

const suite: Suite = async function* () {
  const instance = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' })
  const connection = await instance.connect()
  try {
    await connection.run(SETUP)
    yield {
      name: '2 M rows of 8 mixed columns to Arrow',
      threads: 1,
      runs: 3,
      ours: {
        run: async () => (await scanDb({ table: 'trades' }, instance).collect({ threads: 1 })).toArrow(),
        answer: (table) => totals(table as Iterable<Row>, (price) => Number(String(price)), Number),
      },
      peers: [
        {
          // Arrays of unconverted values are the driver's fastest rows.
          name: '@duckdb/node-api rows',
          target: 3,
          run: async () => (await connection.runAndReadAll('select * from trades')).getRows(),
          answer: (rows) =>
            totals(
              named(rows as unknown[][]),
              (price) => Number((price as { value: bigint }).value),
              (at) => Number((at as { micros: bigint }).micros) / 1000,
            ),
        },
      ],
    }
  } finally {
    connection.closeSync()
    instance.closeSync()
  }
}

export default suite
