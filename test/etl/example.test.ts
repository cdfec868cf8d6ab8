import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { scanDelta } from 'downdraft'
import { expect, onTestFinished, test, vi } from 'vitest'
import { postgresSchema } from '../support/postgres.js'

const schema = await postgresSchema()
let runs = 0

async function runExample(...args) {
  const { argv } = process
  const log = vi.spyOn(console, 'log').mockImplementation(() => {})
  process.argv = [...argv.slice(0, 2), ...args]
  try {
    await import(/* @vite-ignore */ `../../examples/incremental-etl.ts?run=${runs++}`)
    return log.mock.calls.join('\n')
  } finally {
    process.argv = argv
    log.mockRestore()
  }
}

test('the incremental job gives the same table however often it runs', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-example-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [stores, lake] = [join(folder, 'stores.csv'), join(folder, 'orders')]
  writeFileSync(stores, 'store,region\nA,north\nB,south\n')
  await schema.run(`
    create table orders (id int, store text, status text, updated_at timestamptz);
    insert into orders values
      (1, 'A', 'open', '2025-01-01Z'), (2, 'B', 'open', '2025-01-02Z'), (3, 'C', 'open', '2025-01-03 12:00Z')`)
  const sync = () => runExample(schema.url, `${schema.name}.orders`, stores, lake)
  const stored = async () =>
    (await scanDelta(lake).sort('id').select('id', 'status', 'region').collect())
      .toRows()
      .map((row) => Object.values(row).join())

  expect(await sync()).toBe('Inserted 3, updated 0, deleted 0.')
  // Only the overlap is read again.
  expect(await sync()).toBe('Inserted 0, updated 1, deleted 0.')
  expect(await stored()).toEqual(['1,open,north', '2,open,south', '3,open,'])

  // Order 4 was committed late, with a time before the last one seen.
  await schema.run(`
    update orders set status = 'cancelled', updated_at = '2025-01-04Z' where id = 1;
    update orders set status = 'paid', updated_at = '2025-01-04Z' where id = 2;
    insert into orders values (4, 'A', 'open', '2025-01-03 11:30Z')`)
  expect(await sync()).toBe('Inserted 1, updated 2, deleted 1.')
  expect(await sync()).toBe('Inserted 0, updated 1, deleted 0.')
  expect(await stored()).toEqual(['2,paid,south', '3,open,', '4,open,north'])
})
