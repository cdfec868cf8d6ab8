// A nightly job: the orders that changed in PostgreSQL, with their regions from a CSV file, merged into a Delta table.
//
//   incremental-etl.ts POSTGRES_URL ORDERS_TABLE STORES_CSV DELTA_TABLE
//
// Without arguments it makes its own data on an embedded PostgreSQL, and runs three times.
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { closeConnections, col, scanCsv, scanDb, scanDelta } from 'downdraft'
import { runSql, startEmbeddedPostgres } from '../test/support/servers/postgres.js'

/** A transaction may commit this long after the time that it wrote, so each run reads that much again. */
const OVERLAP_MS = 3_600_000

async function syncOrders(url: string, table: string, storesCsv: string, lake: string): Promise<void> {
  const stores = scanCsv(storesCsv).select('store', 'region')
  const orders = scanDb({ table }, url).join(stores, { on: 'store', how: 'left' })

  // Creates an empty table on the first run, and does nothing on later ones.
  await orders.head(0).sinkDelta(lake, { mode: 'ignore' })

  // The table is its own record of progress, so a failed run leaves nothing to repair.
  const latest: Date | null = (await scanDelta(lake).select(col('updated_at').max()).collect()).item()
  const changed = latest ? orders.filter(col('updated_at').gte(new Date(latest.getTime() - OVERLAP_MS))) : orders

  const { inserted, updated, deleted } = await changed.sinkDelta(lake, {
    mode: 'merge',
    on: 'id',
    sequenceBy: 'updated_at',
    deleteWhen: col('status').eq('cancelled'),
  })
  console.log(`Inserted ${inserted}, updated ${updated}, deleted ${deleted}.`)
}

async function demonstrate(): Promise<void> {
  const server = await startEmbeddedPostgres()
  const folder = await mkdtemp(join(tmpdir(), 'downdraft-example-'))
  const [stores, lake] = [join(folder, 'stores.csv'), join(folder, 'orders')]
  const sync = () => syncOrders(server.url, 'orders', stores, lake)
  try {
    await writeFile(stores, 'store,region\nS0,north\nS1,north\nS2,south\n')
    await runSql(
      server.url,
      `create table orders as
       select id, 'S' || id % 3 as store, (id % 90 + 9.99)::numeric(8, 2) as total, 'open' as status,
         timestamptz '2025-01-01Z' + id * interval '10 minutes' as updated_at
       from generate_series(1, 10000) id`,
    )
    await sync()
    await runSql(
      server.url,
      `update orders set status = case when id <= 10 then 'cancelled' else 'paid' end, updated_at = '2025-04-01Z'
       where id <= 100`,
    )
    await sync()
    // Nothing has changed, so this leaves the rows as they are.
    await sync()
    const totals = scanDelta(lake).groupBy(['region', 'status']).agg(col('total').sum())
    console.log(await totals.sort(['region', 'status']).collect())
  } finally {
    await closeConnections()
    await Promise.all([server.stop(), rm(folder, { recursive: true })])
  }
}

const [url, table, storesCsv, lake] = process.argv.slice(2)
if (url === undefined) await demonstrate()
else if (table && storesCsv && lake) await syncOrders(url, table, storesCsv, lake).finally(closeConnections)
else throw new Error('Pass a PostgreSQL URL, the orders table, the stores CSV file and the Delta table, or nothing.')
