// Peak memory and time of whole jobs, each in a process of its own. `npm run bench etl ' 5 M'` runs one size.
import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { col, type LazyFrame, len, scanDb, scanDelta } from 'downdraft'
import { runSql } from '../../test/support/servers/postgres.js'
import { agree, type Reading } from '../harness.js'
import { createTrades, onPostgres, SCHEMA } from '../postgres.js'

const CHILD = fileURLToPath(new URL('../etl/child.mjs', import.meta.url))
const MILLIONS = [5, 50]
const MOST_BYTES = 400e6
const [SOURCE, TARGET] = [`${SCHEMA}.trades`, `${SCHEMA}.loaded`]

const JOBS = {
  'PostgreSQL to Delta': 'to-delta',
  'PostgreSQL to Delta in 500 partitions': 'to-partitions',
  'Parquet to PostgreSQL': 'to-postgres',
}

async function totalsOf(trades: LazyFrame) {
  const totals = trades.select(
    len(),
    ...['id', 'size', 'price'].map((name) => col(name).sum()),
    col('ratio').count(),
    col('at').max(),
    col('id').filter(col('buy')).sum().alias('bought'),
    ...['symbol', 'note'].map((name) => col(name).str.lenChars().sum()),
  )
  return (await totals.collect()).toRows()
}

async function inChild(...args: string[]): Promise<{ ms: number; peak: number }> {
  return JSON.parse((await promisify(execFile)(process.execPath, [CHILD, ...args])).stdout)
}

/** Runs a job, and checks what it wrote against the source. */
async function runJob(job: string, url: string, expected: unknown) {
  const folder = await mkdtemp(join(tmpdir(), 'downdraft-etl-'))
  const path = join(folder, 'trades')
  const loads = job === 'to-postgres'
  try {
    if (loads) await scanDb({ table: SOURCE }, url).sinkParquet(`${path}.parquet`)
    const report = await (loads ? inChild(job, url, TARGET, `${path}.parquet`) : inChild(job, url, SOURCE, path))
    const found = await totalsOf(loads ? scanDb({ table: TARGET }, url) : scanDelta(path))
    if (!agree(found, expected)) throw new Error('The target differs from the source.', { cause: { found, expected } })
    return report
  } finally {
    await rm(folder, { recursive: true })
    await runSql(url, `drop table if exists ${TARGET}`)
  }
}

export default onPostgres(async function* (url, _, wanted) {
  /** By job, at the first size that ran. */
  const firsts = new Map<string, { millions: number; ms: number }>()
  for (const millions of MILLIONS) {
    const cases = Object.entries(JOBS)
      .map(([title, job]) => ({ job, name: `${title}, ${millions} M rows (a lower ratio is better)` }))
      .filter(({ name }) => wanted.test(name))
    if (cases.length === 0) continue
    await runSql(url, createTrades(SOURCE, millions * 1e6))
    await runSql(url, `vacuum analyze ${SOURCE}`)
    const expected = await totalsOf(scanDb({ table: SOURCE }, url))
    for (const { name, job } of cases) {
      async function read(): Promise<Reading[]> {
        const { ms, peak } = await runJob(job, url, expected)
        const label = `${(ms / 1000).toFixed(1)} s, with a peak of ${(peak / 1e6).toFixed(0)} MB against 400 MB`
        // Rows wait for others of their partition, which takes more memory and has no target.
        const memory = { label, ratio: peak / MOST_BYTES, ...(job !== 'to-partitions' && { atMost: 1 }) }
        const first = firsts.get(job)
        firsts.set(job, first ?? { millions, ms })
        if (!first) return [memory]
        const ratio = ms / millions / (first.ms / first.millions)
        return [memory, { label: `time for each row against that at ${first.millions} M rows`, ratio, atMost: 1.2 }]
      }
      yield { name, read }
    }
    await runSql(url, `drop table ${SOURCE}`)
  }
})
