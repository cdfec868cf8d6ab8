// Importing this file starts MariaDB.
import { randomBytes } from 'node:crypto'
import { afterAll } from 'vitest'
import { leaseServer, testNeeding } from './lease.js'
import { runSql } from './servers/mysql.js'

const server = await leaseServer('mysql')

export const hasMysql = server !== undefined

/** `test` for what needs the server. */
export const testOnMysql = testNeeding(
  hasMysql,
  'Needs MySQL or MariaDB: install it (apt-get install mariadb-server) or set DOWNDRAFT_MYSQL_URL.',
)

/**
 * Makes a database that is dropped after this file's tests. Await it at the top of the file.
 * `run` gives the last statement's rows, and does nothing where there is no server.
 */
export async function mysqlDatabase() {
  const name = `downdraft_test_${randomBytes(6).toString('hex')}`
  if (!server) return { name, url: '', run: async () => [] }
  const scoped = new URL(server.url)
  scoped.pathname = name
  await runSql(server.url, `create database ${name} character set utf8mb4 collate utf8mb4_general_ci`)
  afterAll(() => runSql(server.url, `drop database ${name}`))
  return { name, url: scoped.href, run: (text: string, params?: unknown[]) => runSql(scoped.href, text, params) }
}
