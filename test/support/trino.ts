import { randomUUID } from 'node:crypto'
import { afterAll } from 'vitest'
import { leaseServer } from './lease.js'
import { runTrino } from './servers/trino.js'

export const HOW_TO_GET_TRINO = 'Needs Trino. Run npm run test:trino, or set DOWNDRAFT_TRINO_URL.'

/** A schema of the test file's own in the `memory` catalog, dropped when the file ends. */
export async function trinoSchema() {
  const server = await leaseServer('trino')
  if (!server) return undefined
  const name = `test_${randomUUID().replaceAll('-', '')}`
  const url = new URL(`/memory/${name}`, server.url).href
  const run = (query: string) => runTrino(url, query)
  await run(`create schema ${name}`)
  afterAll(async () => {
    for (const [table] of await run('show tables')) await run(`drop table "${String(table).replaceAll('"', '""')}"`)
    await run(`drop schema ${name}`)
  })
  return { name, url, run }
}
