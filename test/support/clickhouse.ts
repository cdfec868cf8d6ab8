// Importing this file starts ClickHouse.
import { randomBytes } from 'node:crypto'
import { createClient } from '@clickhouse/client'
import { afterAll } from 'vitest'
import { leaseServer, testNeeding } from './lease.js'
import { HOW_TO_GET_CLICKHOUSE } from './servers/clickhouse.js'

const server = await leaseServer('clickhouse')

export const hasClickhouse = server !== undefined

/** `test`, skipped where ClickHouse cannot be had. */
export const testOnClickhouse = testNeeding(hasClickhouse, HOW_TO_GET_CLICKHOUSE)

/** Makes a database that is dropped after this file's tests. Await it at the top of the file. */
export async function clickhouseDatabase() {
  const database = `downdraft_test_${randomBytes(6).toString('hex')}`
  const connection = { url: server?.url ?? 'http://127.0.0.1', database }
  const client = createClient({ ...connection, request_timeout: 120_000, log: { level: 127 } })
  const run = async (...statements: string[]) => {
    for (const query of statements) await client.command({ query })
  }
  if (server) {
    const admin = createClient({ url: server.url })
    await admin.command({ query: `create database ${database}` })
    afterAll(async () => {
      await run(`drop database ${database}`)
      await Promise.all([admin.close(), client.close()])
    })
  }
  return { connection, client, run }
}
