import { createClient } from '@clickhouse/client'
import { closeConnections, scanClickhouse } from 'downdraft'
import { HOW_TO_GET_CLICKHOUSE, startClickhouse } from '../../test/support/servers/clickhouse.js'
import type { Suite } from '../harness.js'
import { totals } from '../trade-totals.js'

const ROWS = 1_000_000
const TABLE = `downdraft_bench_${process.pid}`

const SETUP = `
  create table ${TABLE} engine = MergeTree order by id as select
    toInt64(number) as id,
    toInt32(number * 7919 % 1000) as size,
    if(number % 10 = 0, null, number % 99991 / 7) as ratio,
    cast(toDecimal64(number * 31 % 1000000, 2) / 100 as Decimal(12, 2)) as price,
    toBool(number % 3 = 0) as buy,
    toDateTime('2024-01-01', 'UTC') + number as at,
    toLowCardinality(concat('S', toString(number % 500))) as symbol,
    left(repeat(hex(sipHash64(number)), 2), 8 + number % 17) as note
  from numbers(${ROWS})`

type Row = Record<string, unknown>

const suite: Suite = async function* () {
  const server = await startClickhouse()
  if (!server) throw new Error(HOW_TO_GET_CLICKHOUSE)
  const connection = { url: server.url }
  const client = createClient({ ...connection, request_timeout: 300_000 })
  try {
    await client.command({ query: SETUP })
    yield {
      name: '1 M rows of 8 mixed columns to Arrow',
      threads: 1,
      runs: 3,
      ours: {
        run: async () => (await scanClickhouse({ table: TABLE }, connection).collect({ threads: 1 })).toArrow(),
        answer: (table) => totals(table as Iterable<Row>, (price) => Number(String(price)), Number),
      },
      peers: [
        {
          name: '@clickhouse/client rows',
          target: 3,
          run: async () => (await client.query({ query: `select * from ${TABLE}`, format: 'JSONEachRow' })).json(),
          answer: (rows) =>
            totals(
              rows as Row[],
              (price) => Math.round(100 * Number(price)),
              (at) => Date.parse(`${at}Z`),
            ),
        },
      ],
    }
  } finally {
    await closeConnections()
    await client.command({ query: `drop table if exists ${TABLE}` })
    await client.close()
    await server.stop()
  }
}

export default suite
