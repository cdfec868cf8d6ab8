// FEDERATION_ROWS sets the size of the large table.
import { closeConnections, col, scanDb } from 'downdraft'
import type pl from 'nodejs-polars'
import pg from 'pg'
import { startPostgres } from '../../test/support/servers/postgres.js'
import { THREADS } from '../engines.js'
import { ROWS, SCHEMA, SETUP, TABLES } from '../federation/data.js'
import { type Driver, type Frames, QUESTIONS, type Row } from '../federation/queries.js'
import type { Gauge, Suite } from '../harness.js'

const LOOKUPS = 1000

/** `pg` gives 64-bit integers as text, and Polars was given times as numbers. */
const plain = (value: unknown) => (typeof value === 'string' && !/^\d+$/.test(value) ? value : Number(value))

/** Rows in one order. The first column of every answer tells its rows apart. */
function comparable(rows: unknown): unknown[][] {
  const values = (rows as Row[]).map((row) => Object.values(row).map(plain))
  return values.sort(([a], [b]) => (a! < b! ? -1 : 1))
}

function lookups({ orders }: Frames, { main }: Driver): Gauge {
  const ours = async (id: number) => (await orders.filter(col('id').eq(id)).collect()).toRows()
  const bare = (id: number) => main('select * from orders where id = $1', [id])
  async function meanTime(lookUp: (id: number) => Promise<Row[]>): Promise<number> {
    const start = performance.now()
    for (let i = 0; i < LOOKUPS; i++) {
      const id = 1 + ((i * 7919) % ROWS)
      if (Number((await lookUp(id))[0]?.id) !== id) throw new Error(`The lookup of ${id} gives another row.`)
    }
    return (performance.now() - start) / LOOKUPS
  }
  return {
    name: 'warm lookup by primary key',
    async read() {
      let [ourTime, bareTime] = [Infinity, Infinity]
      for (let round = 0; round < 3; round++) {
        ourTime = Math.min(ourTime, await meanTime(ours))
        bareTime = Math.min(bareTime, await meanTime(bare))
      }
      const label = `${ourTime.toFixed(3)} ms against the driver's ${bareTime.toFixed(3)} ms: added time over 1 ms`
      return [{ label, ratio: ourTime - bareTime, atMost: 1 }]
    },
  }
}

const suite: Suite = async function* () {
  const server = await startPostgres()
  const [main, other] = [new pg.Client(server.url), new pg.Client(server.url)]
  await Promise.all([main.connect(), other.connect()])
  try {
    await main.query(SETUP)
    await main.query(`vacuum (freeze, analyze) ${TABLES}`)
    await other.query(`set search_path = ${SCHEMA}`)
    const driver: Driver = {
      main: async (text, params) => (await main.query(text, params)).rows,
      other: async (text, params) => (await other.query(text, params)).rows,
    }
    // Another URL is another source.
    const otherUrl = new URL(server.url)
    otherUrl.searchParams.set('application_name', 'second source')
    const frames: Frames = {
      orders: scanDb({ table: `${SCHEMA}.orders` }, server.url),
      customers: scanDb({ table: `${SCHEMA}.customers` }, server.url),
      archive: scanDb({ table: `${SCHEMA}.archive` }, otherUrl.href),
      products: scanDb({ table: `${SCHEMA}.products` }, otherUrl.href),
    }
    console.log(`${ROWS.toLocaleString('en')} orders`)
    for (const { name, ours, sql, polars } of QUESTIONS) {
      yield {
        name,
        threads: THREADS,
        runs: 5,
        ours: { run: async () => (await ours(frames).collect({ threads: THREADS })).toRows(), answer: comparable },
        peers: [
          { name: 'hand-written SQL', target: 0.8, run: () => sql(driver), answer: comparable },
          {
            name: 'pg rows into nodejs-polars',
            meanTarget: 10,
            slowAfterMs: 1000,
            run: () => polars(driver),
            answer: (frame) => comparable((frame as pl.DataFrame).toRecords()),
          },
        ],
      }
    }
    yield lookups(frames, driver)
  } finally {
    await closeConnections()
    await main.query(`drop schema if exists ${SCHEMA} cascade`)
    await Promise.all([main.end(), other.end()])
    await server.stop()
  }
}

export default suite
