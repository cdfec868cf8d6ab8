import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { col, date, type LazyFrame, len, scanDelta } from 'downdraft'
import { openDuckdb } from '../../test/support/duckdb.js'
import type { Gauge, Suite } from '../harness.js'

const DAYS = 1000
const ROWS_PER_DAY = 34_000
const LOGGED_FILES = 100_000
const THREADS = 2

const COLUMNS = { id: 'long', symbol: 'string', price: 'double', size: 'integer', day: 'date' }
const fields = Object.entries(COLUMNS).map(([name, type]) => ({ name, type, nullable: true, metadata: {} }))
const schemaString = JSON.stringify({ type: 'struct', fields })
const START = [
  { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
  { metaData: { id: 'trades', format: { provider: 'parquet' }, schemaString, partitionColumns: ['day'] } },
]

const dayOf = (index: number) => new Date(Date.UTC(2022, 0, 1 + index)).toISOString().slice(0, 10)
const logFile = (root: string, version: number, ending: string) =>
  `${root}/_delta_log/${String(version).padStart(20, '0')}.${ending}`

function commit(root: string, version: number, actions: readonly object[]): void {
  mkdirSync(`${root}/_delta_log`, { recursive: true })
  const all = version === 0 ? [...START, ...actions] : actions
  writeFileSync(logFile(root, version, 'json'), all.map((action) => JSON.stringify(action)).join('\n'))
}

function add(path: string, size: number, day: string, index: number): object {
  const stats = JSON.stringify({
    numRecords: ROWS_PER_DAY,
    minValues: { id: index * ROWS_PER_DAY, symbol: 'S0', price: 0, size: 0 },
    maxValues: { id: (index + 1) * ROWS_PER_DAY - 1, symbol: 'S99', price: 9999.99, size: 999 },
    nullCount: { id: 0, symbol: 0, price: 0, size: 0 },
  })
  return { add: { path, partitionValues: { day }, size, modificationTime: index, dataChange: true, stats } }
}

async function bestOf(runs: number, run: () => Promise<unknown>): Promise<number> {
  let best = Infinity
  for (let i = 0; i < runs; i++) {
    const start = performance.now()
    await run()
    best = Math.min(best, performance.now() - start)
  }
  return best
}

type Run = (sql: string) => Promise<unknown[][]>

async function writeDays(root: string, sql: Run): Promise<void> {
  for (let index = 0; index < DAYS; index++) {
    const day = dayOf(index)
    const path = `day=${day}/part.parquet`
    mkdirSync(`${root}/day=${day}`, { recursive: true })
    await sql(`copy (
      select i as id, 'S' || hash(i) % 500 as symbol, hash(i + 1) % 1000000 / 100 as price, (hash(i + 2) % 1000)::int as size
      from range(${index * ROWS_PER_DAY}, ${(index + 1) * ROWS_PER_DAY}) t(i)) to '${root}/${path}'`)
    commit(root, index, [add(path, statSync(`${root}/${path}`).size, day, index)])
  }
}

const totals = (trades: LazyFrame) =>
  trades
    .groupBy('symbol')
    .agg(len(), col('price').mul(col('size')).sum())
    .sort('symbol')

function oneDay(root: string): Gauge {
  return {
    name: `one day of ${DAYS}, against the full scan (${THREADS} threads)`,
    async read() {
      const all = totals(scanDelta(root))
      const day = totals(scanDelta(root).filter(col('day').eq(date(dayOf(500)))))
      const { files } = (await day.profile()).scans[0]!
      const full = await bestOf(3, () => all.collect({ threads: THREADS }))
      const one = await bestOf(20, () => day.collect({ threads: THREADS }))
      return [
        { label: `files opened, of ${files!.total}`, ratio: files!.read, atMost: 1 },
        { label: `${one.toFixed(1)} ms over a fiftieth of ${full.toFixed(0)} ms`, ratio: (one * 50) / full, atMost: 1 },
      ]
    },
  }
}

/** Every run finds the log in a new place, so that nothing is remembered of it. No file matches, so none is opened. */
function planning(folder: string, sql: Run): Gauge {
  let root = `${folder}/log`
  const time = async (form: string) => {
    const ms = await bestOf(3, () => {
      renameSync(root, `${root}+`)
      root += '+'
      return scanDelta(root).filter(col('id').lt(0)).collect()
    })
    return { label: `from ${form}, every file's statistics tested, in seconds`, ratio: ms / 1000, atMost: 1 }
  }
  return {
    name: `planning a log of ${LOGGED_FILES} files`,
    async read() {
      const commits = 100
      for (let version = 0; version < commits; version++) {
        const indexes = Array.from({ length: LOGGED_FILES / commits }, (_, i) => (version * LOGGED_FILES) / commits + i)
        const dayFor = (index: number) => dayOf(Math.floor((index * DAYS) / LOGGED_FILES))
        const pathFor = (index: number) => `day=${dayFor(index)}/part-00000-${crypto.randomUUID()}-c000.snappy.parquet`
        commit(
          root,
          version,
          indexes.map((index) => add(pathFor(index), 1 << 20, dayFor(index), index)),
        )
      }
      const fromCommits = await time(`${commits} commits`)
      const logs = readdirSync(`${root}/_delta_log`).map((name) => `'${root}/_delta_log/${name}'`)
      await sql(`copy (
        select protocol, metaData, case when add is not null then
          struct_update(add, partitionValues := map { 'day': add.partitionValues.day::varchar }) end as add
        from read_json([${logs}], union_by_name = true)) to '${logFile(root, commits - 1, 'checkpoint.parquet')}'`)
      return [fromCommits, await time('a checkpoint')]
    },
  }
}

const suite: Suite = async function* (wanted) {
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  const duckdb = await openDuckdb(THREADS)
  try {
    yield planning(folder, duckdb.rows)
    const gauge = oneDay(`${folder}/trades`)
    if (!wanted.test(gauge.name)) return
    await writeDays(`${folder}/trades`, duckdb.rows)
    yield gauge
  } finally {
    duckdb.close()
    rmSync(folder, { recursive: true })
  }
}

export default suite
