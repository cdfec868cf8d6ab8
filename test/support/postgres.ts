// Importing this file starts PostgreSQL.
import { randomBytes } from 'node:crypto'
import { afterAll } from 'vitest'
import { leaseServer, testNeeding } from './lease.js'
import { runSql } from './servers/postgres.js'

const server = (await leaseServer('postgres'))!

const postgresUrl = server.url

/** False on PGlite, which has one session for all connections, and no cancelling or `COPY FROM STDIN`. */
export const isRealPostgres = server.kind !== 'embedded'

/** `test` for what PGlite cannot do. */
export const testOnRealPostgres = testNeeding(
  isRealPostgres,
  'Needs a real PostgreSQL: install it (apt-get install postgresql) or set DOWNDRAFT_POSTGRES_URL.',
)

/**
 * Makes a schema that is dropped after this file's tests. Await it at the top of the file.
 * Unqualified names resolve to the schema, both through `url` and in `run`, which gives the last statement's rows.
 */
export async function postgresSchema() {
  const name = `downdraft_test_${randomBytes(6).toString('hex')}`
  const scoped = new URL(postgresUrl)
  scoped.searchParams.set('options', `-csearch_path=${name}`)
  const url = scoped.href
  // PGlite ignores connection options, but keeps this setting for every connection.
  await runSql(postgresUrl, `create schema ${name}; set search_path = ${name}`)
  afterAll(() => runSql(postgresUrl, `drop schema ${name} cascade`))
  return { name, url, run: (text: string, params?: unknown[]) => runSql(url, text, params) }
}
