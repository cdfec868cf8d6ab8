import { closeConnections, col, scanDb } from 'downdraft'
import pg from 'pg'
import { startPostgres } from '../../test/support/servers/postgres.js'
import type { Suite } from '../harness.js'
import { totals } from '../trade-totals.js'

const ROWS = 2_000_000
const LOOKUPS = 1000
const SCHEMA = `downdraft_bench_${process.pid}`
const TABLE = `${SCHEMA}.trades`

const SETUP = `
  create schema ${SCHEMA};
  create unlogged table ${TABLE} as select
    i::int8 as id,
    (i::int8 * 7919 % 1000)::int4 as size,
    case when i % 10 <> 0 then (i % 99991) / 7::float8 end as ratio,
    (i::int8 * 31 % 1000000 / 100.0)::numeric(12, 2) as price,
    i % 3 = 0 as buy,
    timestamptz '2024-01-01Z' + i * interval '1 second' as at,
    'S' || i % 500 as symbol,
    left(md5(i::text), 8 + i % 17) as note
  from generate_series(1, ${ROWS}) i;
  alter table ${TABLE} add primary key (id)`

/** ReadyForQuery, outside a transaction. */
const READY = Buffer.from('Z\0\0\0\x05I')

/** Asks for binary rows as we do, and counts the bytes without reading them. */
function receiveAndDrop(client: pg.Client, text: string): Promise<number> {
  const { connection } = client
  const { stream } = connection
  const [parser] = stream.listeners('data') as ((chunk: Buffer) => void)[]
  return new Promise((resolve) => {
    let bytes = 0
    const drop = (chunk: Buffer) => {
      bytes += chunk.length
      if (!chunk.subarray(-READY.length).equals(READY)) return
      stream.on('data', parser!).off('data', drop)
      resolve(bytes)
    }
    stream.on('data', drop).off('data', parser!)
    connection.parse({ name: '', text, types: [] }, true)
    connection.bind({ binary: 'true' }, true)
    connection.execute({}, true)
    connection.sync()
  })
}

async function lookUp(one: (id: number) => Promise<unknown>): Promise<unknown[]> {
  const notes = []
  for (let i = 1; i <= LOOKUPS; i++) notes.push(await one(i * 1999))
  return notes
}

const suite: Suite = async function* () {
  const server = await startPostgres()
  const client = new pg.Client(server.url)
  await client.connect()
  try {
    await client.query(SETUP)
    await client.query(`vacuum (freeze, analyze) ${TABLE}`)
    const everything = `select * from ${TABLE}`
    yield {
      name: '2 M rows of 8 mixed columns to Arrow',
      threads: 1,
      runs: 3,
      ours: {
        run: async () => (await scanDb({ table: TABLE }, server.url).collect({ threads: 1 })).toArrow(),
        answer: (table) => totals(table as Iterable<Record<string, unknown>>, (price) => Number(String(price))),
      },
      peers: [
        {
          name: 'pg rows',
          target: 5,
          run: async () => (await client.query(everything)).rows,
          answer: (rows) => totals(rows as Record<string, unknown>[], (price) => Math.round(100 * Number(price))),
        },
        { name: 'receive and drop the bytes', target: 0.8, floor: true, run: () => receiveAndDrop(client, everything) },
      ],
    }

    const trades = scanDb({ table: TABLE }, server.url)
    yield {
      name: `${LOOKUPS} lookups by primary key`,
      threads: 1,
      runs: 3,
      ours: { run: () => lookUp(async (id) => (await trades.filter(col('id').eq(id)).collect()).toRows()[0]!.note) },
      peers: [
        {
          name: 'pg rows, one at a time',
          run: () => lookUp(async (id) => (await client.query(`${everything} where id = $1`, [id])).rows[0].note),
        },
      ],
    }
  } finally {
    await closeConnections()
    await client.query(`drop schema if exists ${SCHEMA} cascade`)
    await client.end()
    await server.stop()
  }
}

export default suite
