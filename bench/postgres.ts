import { closeConnections } from 'downdraft'
import pg from 'pg'
import { startPostgres } from '../test/support/servers/postgres.js'
import type { Suite } from './harness.js'

export const SCHEMA = `downdraft_bench_${process.pid}`

/** The statement that makes a table of 8 mixed columns. */
export const createTrades = (table: string, rows: number) => `
  create unlogged table ${table} as select
    i::int8 as id,
    (i::int8 * 7919 % 1000)::int4 as size,
    case when i % 10 <> 0 then (i % 99991) / 7::float8 end as ratio,
    (i::int8 * 31 % 1000000 / 100.0)::numeric(12, 2) as price,
    i % 3 = 0 as buy,
    timestamptz '2024-01-01Z' + i * interval '1 second' as at,
    'S' || i % 500 as symbol,
    left(md5(i::text), 8 + i % 17) as note
  from generate_series(1, ${rows}) i`

/** A suite that gets a server with an empty {@link SCHEMA}, which is dropped afterwards. */
export function onPostgres(cases: (url: string, client: pg.Client, wanted: RegExp) => ReturnType<Suite>): Suite {
  return async function* (wanted) {
    const { url, stop } = await startPostgres()
    const client = new pg.Client(url)
    await client.connect()
    try {
      await client.query(`create schema ${SCHEMA}`)
      yield* cases(url, client, wanted)
    } finally {
      await closeConnections()
      await client.query(`drop schema if exists ${SCHEMA} cascade`)
      await client.end()
      await stop()
    }
  }
}
