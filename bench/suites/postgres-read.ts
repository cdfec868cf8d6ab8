import { col, scanDb } from 'downdraft'
import type pg from 'pg'
import { createTrades, onPostgres, SCHEMA } from '../postgres.js'
import { totals } from '../trade-totals.js'

const ROWS = 2_000_000
const LOOKUPS = 1000
const TABLE = `${SCHEMA}.trades`

const SETUP = `
  ${createTrades(TABLE, ROWS)};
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

export default onPostgres(async function* (url, client) {
  await client.query(SETUP)
  await client.query(`vacuum (freeze, analyze) ${TABLE}`)
  const everything = `select * from ${TABLE}`
  yield {
    name: '2 M rows of 8 mixed columns to Arrow',
    threads: 1,
    runs: 3,
    ours: {
      run: async () => (await scanDb({ table: TABLE }, url).collect({ threads: 1 })).toArrow(),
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

  const trades = scanDb({ table: TABLE }, url)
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
})
