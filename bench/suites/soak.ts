// Whether many queries, some of which fail, are cancelled or are left early, leave anything behind.
import { readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { col, type DowndraftError, lazyFrame, scanDb } from 'downdraft'
import pg from 'pg'
import { runSql, startPostgres } from '../../test/support/servers/postgres.js'
import type { Reading, Suite } from '../harness.js'

const QUERIES = 10_000
const AT_ONCE = 50
const POOL_SIZE = 5
const ROWS = 10_000
const NAME = `downdraft_soak_${process.pid}`

function check(holds: boolean, what: string): void {
  if (!holds) throw new Error(`Wrong outcome: ${what}.`)
}

async function failsWith(code: string, query: Promise<unknown>): Promise<void> {
  const error = await query.then(
    () => undefined,
    (thrown: DowndraftError) => thrown,
  )
  check(error?.code === code, `${error?.message ?? 'success'} in place of ${code}`)
}

/** Of each twenty queries, one is cancelled, one fails and one is left early. They share a signal that outlives them. */
async function runQuery(index: number, pool: pg.Pool, signal: AbortSignal): Promise<void> {
  const table = scanDb({ table: `${NAME}.numbers` }, pool)
  const id = 1 + (index % ROWS)
  switch (index % 20) {
    case 0: {
      const slow = scanDb('select pg_sleep(60)::text as nothing', pool)
      return failsWith('CANCELLED', slow.collect({ signal: AbortSignal.timeout(index % 300) }))
    }
    case 1:
      return failsWith(
        'SOURCE_FAILED',
        scanDb(`select 1 / (id - ${id}) as x${index} from ${NAME}.numbers`, pool).collect({ signal }),
      )
    case 2:
      for await (const _ of scanDb('select generate_series(1, 2000000000) as i', pool).iterBatches({ signal })) break
      return
    default: {
      const wanted = index % 2 ? table.filter(col('id').eq(id)) : lazyFrame({ id: [id] }).join(table, { on: 'id' })
      const rows = (await wanted.collect({ signal })).toRows()
      check(rows.length === 1 && rows[0]!.twice === 2 * id, `row ${id} is ${JSON.stringify(rows)}`)
    }
  }
}

async function runRound(first: number, pool: pg.Pool, signal: AbortSignal): Promise<void> {
  let next = first
  const takeTurns = async () => {
    while (next < first + QUERIES) await runQuery(next++, pool, signal)
  }
  await Promise.all(Array.from({ length: AT_ONCE }, takeTurns))
}

/** What is held once the work in the background has ended. The pool's own sockets are left out. */
async function held(pool: pg.Pool) {
  for (let round = 0; round < 4; round++) {
    await sleep(500)
    globalThis.gc?.()
  }
  const { heapUsed, external, rss } = process.memoryUsage()
  return {
    heap: heapUsed / 1e6,
    buffers: external / 1e6,
    resident: rss / 1e6,
    descriptors: readdirSync('/dev/fd').length - pool.totalCount,
    handles: process.getActiveResourcesInfo().length - pool.totalCount,
  }
}

async function soak(url: string): Promise<Reading[]> {
  const pool = new pg.Pool({ connectionString: url, max: POOL_SIZE, application_name: NAME, idleTimeoutMillis: 0 })
  const { signal } = new AbortController()
  try {
    // A first round fills the caches, which are bounded. The second brings statements that they have not seen.
    await runRound(0, pool, signal)
    const before = await held(pool)
    const start = performance.now()
    await runRound(QUERIES, pool, signal)
    console.log(`  ${((performance.now() - start) / 1000).toFixed(1)} s`)
    const after = await held(pool)
    const sessions = await runSql(url, 'select state from pg_stat_activity where application_name = $1', [NAME])
    check(pool.idleCount === pool.totalCount && pool.waitingCount === 0, 'a connection was not given back')
    check(
      sessions.every(({ state }) => state === 'idle'),
      'a session is still at work',
    )
    const growth = (what: keyof typeof before, unit: string, atMost: number): Reading => ({
      label: `${what}: ${+after[what].toFixed(1)}${unit} after, against ${+before[what].toFixed(1)}${unit} before`,
      ratio: after[what] === before[what] ? 1 : after[what] / before[what],
      atMost,
    })
    return [
      growth('heap', ' MB', 1.1),
      growth('buffers', ' MB', 1.1),
      growth('resident', ' MB', 1.25),
      growth('descriptors', '', 1),
      growth('handles', '', 1),
      { label: `sessions on the server: ${sessions.length}, all idle`, ratio: sessions.length / POOL_SIZE, atMost: 1 },
    ]
  } finally {
    await pool.end()
  }
}

const suite: Suite = async function* () {
  const server = await startPostgres()
  try {
    await runSql(
      server.url,
      `create schema ${NAME};
      create table ${NAME}.numbers as select i as id, 2 * i as twice from generate_series(1, ${ROWS}) i;
      alter table ${NAME}.numbers add primary key (id);
      analyze ${NAME}.numbers`,
    )
    yield { name: '10,000 queries, 50 at a time on a pool of 5', read: () => soak(server.url) }
  } finally {
    await runSql(server.url, `drop schema if exists ${NAME} cascade`)
    await server.stop()
  }
}

export default suite
