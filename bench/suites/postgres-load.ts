import { closeConnections, scanDb } from 'downdraft'
import { Kysely, PostgresDialect } from 'kysely'
import pg from 'pg'
import { startPostgres } from '../../test/support/servers/postgres.js'
import type { Suite } from '../harness.js'

const ROWS = 500_000
const INSERT_ROWS = 1000
const SCHEMA = `downdraft_bench_${process.pid}`
const TARGET = `${SCHEMA}.loaded`

const SETUP = `
  create schema ${SCHEMA};
  create unlogged table ${SCHEMA}.trades as select
    i::int8 as id,
    (i::int8 * 7919 % 1000)::int4 as size,
    case when i % 10 <> 0 then (i % 99991) / 7::float8 end as ratio,
    (i::int8 * 31 % 1000000 / 100.0)::numeric(12, 2) as price,
    i % 3 = 0 as buy,
    timestamptz '2024-01-01Z' + i * interval '1 second' as at,
    'S' || i % 500 as symbol,
    left(md5(i::text), 8 + i % 17) as note
  from generate_series(1, ${ROWS}) i;
  create table ${TARGET} (like ${SCHEMA}.trades)`

const suite: Suite = async function* () {
  const server = await startPostgres()
  const pool = new pg.Pool({ connectionString: server.url })
  const kysely = new Kysely<Record<string, Record<string, unknown>>>({ dialect: new PostgresDialect({ pool }) })
  try {
    await pool.query(SETUP)
    // Each side starts from memory, in its own form.
    const trades = await scanDb({ table: `${SCHEMA}.trades` }, server.url).collect()
    const rows = trades.toRows()
    const empty = () => pool.query(`truncate ${TARGET}`)
    const answer = async () =>
      (await pool.query(`select count(*), sum(hashtextextended(t::text, 0)) from ${TARGET} t`)).rows
    yield {
      name: '500,000 rows of 8 mixed columns into a table',
      threads: 1,
      runs: 3,
      ours: {
        async run() {
          await empty()
          await trades.lazy().sinkDb(TARGET, server.url, { mode: 'append', threads: 1 })
        },
        answer,
      },
      peers: [
        {
          name: 'Kysely',
          note: `INSERTs of ${INSERT_ROWS} rows in one transaction`,
          target: 5,
          async run() {
            await empty()
            await kysely.transaction().execute(async (transaction) => {
              for (let start = 0; start < ROWS; start += INSERT_ROWS) {
                await transaction
                  .insertInto(TARGET)
                  .values(rows.slice(start, start + INSERT_ROWS))
                  .execute()
              }
            })
          },
          answer,
        },
      ],
    }
  } finally {
    await closeConnections()
    await pool.query(`drop schema if exists ${SCHEMA} cascade`)
    await pool.end()
    await server.stop()
  }
}

export default suite
