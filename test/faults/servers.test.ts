import { setTimeout as sleep } from 'node:timers/promises'
import { closeConnections, scanDb } from 'downdraft'
import mysql from 'mysql2/promise'
import pg from 'pg'
import { afterEach, describe, expect, onTestFinished } from 'vitest'
import { faultProxy } from '../support/fault-proxy.js'
import { mysqlDatabase, testOnMysql } from '../support/mysql.js'
import { postgresSchema, testOnRealPostgres } from '../support/postgres.js'
import { drain, impatient, LOST, levelled, POLL, rowsOf } from './support.js'

const [postgres, maria] = [await postgresSchema(), await mysqlDatabase()]
await maria.run(`create table numbers as
  with recursive g(i) as (select 1 union all select i + 1 from g where i < 1000) select i from g`)
afterEach(closeConnections)

const SERVERS = [
  {
    ...postgres,
    kind: 'PostgreSQL',
    test: testOnRealPostgres,
    endless: `select generate_series(1, 2000000000) i, '${postgres.name}' tag`,
    slow: (seconds) => `select pg_sleep(${seconds})::text i, '${postgres.name}' tag`,
    running: `select pid from pg_stat_activity where state = 'active' and query like '%''${postgres.name}'' tag%'`,
    sleeping: ` and wait_event = 'PgSleep'`,
    pool: (url) => new pg.Pool({ connectionString: url, max: 3 }).on('error', () => {}),
    quickUrl: (url) => url,
  },
  {
    ...maria,
    kind: 'MySQL',
    test: testOnMysql,
    endless: `select a.i, '${maria.name}' tag from numbers a, numbers b, numbers c`,
    slow: (seconds) => `select sleep(${seconds}) i, '${maria.name}' tag`,
    running: `select id from information_schema.processlist where info like '%''${maria.name}'' tag%'`,
    sleeping: ` and state = 'User sleep'`,
    pool: (url) => mysql.createPool({ uri: url, connectionLimit: 3, connectTimeout: 250 }),
    quickUrl: (url) => `${url}?connectTimeout=250`,
  },
]

describe.each(SERVERS)('$kind', ({ test, url, run, endless, slow, ...server }) => {
  const running = () => run(server.running)
  const untilSleeping = () => expect.poll(() => run(server.running + server.sleeping), POLL).toHaveLength(1)
  const untilStopped = () => expect.poll(running, POLL).toEqual([])
  const works = async (connection) => expect(await rowsOf(scanDb('select 1 as one', connection))).toEqual([{ one: 1 }])

  async function through(kind) {
    const proxy = await faultProxy(url)
    if (kind === 'URL') return { proxy, connection: server.quickUrl(proxy.url) }
    const connection = server.pool(proxy.url)
    onTestFinished(() => {
      proxy.cut()
      return connection.end().catch(() => {})
    })
    return { proxy, connection }
  }

  for (const kind of ['URL', 'pool']) {
    test(`a connection of a ${kind} that is cut in mid-stream fails the read, which is not repeated`, async () => {
      const { proxy, connection } = await through(kind)
      proxy.after(2e6, 'cut')
      await expect(drain(scanDb(endless, connection))).rejects.toMatchObject(LOST)
      await untilStopped()
      await works(connection)
    })

    test(`stale connections of a ${kind} are replaced unseen`, async () => {
      const { proxy, connection } = await through(kind)
      await Promise.all([1, 2, 3].map(() => rowsOf(scanDb(slow(0.05), connection))))
      const before = proxy.accepted()
      // The first bytes of the request meet a connection that looked sound.
      proxy.after(0, proxy.cut, 'toServer')
      await works(connection)
      expect(proxy.accepted()).toBeGreaterThan(before)
    })

    test(`connecting with a ${kind} has a time limit`, async () => {
      const { proxy, connection } = await through(kind)
      impatient()
      proxy.blackHole()
      await expect(works(connection)).rejects.toMatchObject(LOST)
      await expect.poll(proxy.open, POLL).toBe(0)
    })
  }

  test('a cut connection stops a statement that sends nothing', async () => {
    const { proxy, connection } = await through('URL')
    const failing = expect(rowsOf(scanDb(slow(600), connection))).rejects.toMatchObject(LOST)
    await untilSleeping()
    proxy.cut()
    await failing
    await untilStopped()
  })

  test.for([
    ['the server', 'blackHole'],
    ['one connection', 'freeze'],
  ])('%s going silent in mid-stream fails the read', async ([, fault]) => {
    const { proxy, connection } = await through('pool')
    await works(connection)
    impatient()
    proxy.after(2e6, () => proxy[fault]())
    await expect(drain(scanDb(endless, connection))).rejects.toMatchObject({
      ...LOST,
      message: expect.stringContaining('stopped answering'),
    })
    proxy.heal()
    await untilStopped()
    await works(connection)
  })

  test('an idle connection that has gone silent fails the read, and leaves the pool', async () => {
    const { proxy, connection } = await through('pool')
    await works(connection)
    impatient()
    proxy.freeze()
    await expect(works(connection)).rejects.toMatchObject(LOST)
    await works(connection)
  })

  test('a slow query is asked about, and left to finish', async () => {
    const { proxy, connection } = await through('pool')
    await works(connection)
    impatient(500)
    expect(await rowsOf(scanDb(slow(2.5), connection))).toHaveLength(1)
    expect(proxy.accepted()).toBeGreaterThan(2)
  })

  test('a paused consumer holds the server back, and is left to go on', async () => {
    const { proxy, connection } = await through('pool')
    await works(connection)
    impatient()
    const batches = scanDb(endless, connection).iterBatches()[Symbol.asyncIterator]()
    await batches.next()
    const held = await levelled(() => proxy.bytes.toClient, 100e6)
    await sleep(750)
    while (proxy.bytes.toClient < held + 1e6) expect((await batches.next()).done).toBe(false)
    await batches.return()
    await untilStopped()
  })

  test('a signal ends the wait for a silent server, whose connection is then dropped', async () => {
    const { proxy, connection } = await through('pool')
    await works(connection)
    const controller = new AbortController()
    const abort = () => {
      proxy.freeze()
      controller.abort()
    }
    proxy.after(0, abort, 'toServer')
    const reading = rowsOf(scanDb(slow(0), connection), { signal: controller.signal })
    await expect(reading).rejects.toMatchObject({ code: 'CANCELLED' })
    await expect.poll(proxy.open, POLL).toBe(0)
    await works(connection)
  })
})
