import { scanDb } from 'downdraft'
import { Kysely, PostgresDialect } from 'kysely'
import pg from 'pg'
import { createTrades, onPostgres, SCHEMA } from '../postgres.js'

const ROWS = 500_000
const INSERT_ROWS = 1000
const TARGET = `${SCHEMA}.loaded`

const SETUP = `
  ${createTrades(`${SCHEMA}.trades`, ROWS)};
  create table ${TARGET} (like ${SCHEMA}.trades)`

export default onPostgres(async function* (url) {
  const pool = new pg.Pool({ connectionString: url })
  const kysely = new Kysely<Record<string, Record<string, unknown>>>({ dialect: new PostgresDialect({ pool }) })
  try {
    await pool.query(SETUP)
    // Each side starts from memory, in its own form.
    const trades = await scanDb({ table: `${SCHEMA}.trades` }, url).collect()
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
          await trades.lazy().sinkDb(TARGET, url, { mode: 'append', threads: 1 })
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
    await pool.end()
  }
})
