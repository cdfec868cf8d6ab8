// Real US flights and airports from vega-datasets, for the demo and for the check of the other examples.
import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { runSql } from '../test/support/servers/postgres.js'
import type { Server } from '../test/support/servers/server.js'

export const dataset = (file: string): string =>
  fileURLToPath(new URL(`../data/${file}`, import.meta.resolve('vega-datasets')))

/** Gives `use` the URL of a schema of its own with the table `flights`. Then drops that schema and stops the server. */
export async function withFlights(server: Server, use: (url: string) => Promise<void>): Promise<void> {
  const schema = `downdraft_demo_${randomBytes(4).toString('hex')}`
  const url = new URL(server.url)
  url.searchParams.set('options', `-c search_path=${schema}`)
  try {
    await runSql(server.url, `create schema ${schema}`)
    // PGlite has one session, and ignores the options in a URL.
    if (server.kind === 'embedded') await runSql(server.url, `set search_path = ${schema}`)
    await runSql(
      server.url,
      `create table ${schema}.flights as
       select (row_number() over ())::integer as id, date as departure, origin, destination, delay, distance,
         'departed' as status, date at time zone 'UTC' as updated_at
       from json_to_recordset($1) as flight(date timestamp, origin text, destination text, delay integer, distance integer)`,
      [readFileSync(dataset('flights-20k.json'), 'utf8')],
    )
    await use(url.href)
  } finally {
    await runSql(server.url, `drop schema if exists ${schema} cascade`).finally(server.stop)
  }
}
