// How long small queries take, and how long large ones keep the event loop waiting.
import { execFileSync } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { col, type LazyFrame, lazyFrame } from 'downdraft'
import { openDuckdb } from '../../test/support/duckdb.js'
import { type Case, type Gauge, seededRandom } from '../harness.js'

const SMALL_ROWS = 1000
const QUERIES = 1000
const WARM_MS = 0.5
const LARGE_ROWS = 10_000_000
const STALL_MS = 50
const THREADS = availableParallelism()

const TABLE_SQL = `create table t as select (i % 10)::integer k, i::double v from range(${SMALL_ROWS}) r(i)`
const QUERY_SQL = 'select k, sum(v) v from t where v > 100 group by k'

const small = lazyFrame({
  k: Int32Array.from({ length: SMALL_ROWS }, (_, i) => i % 10),
  v: Float64Array.from({ length: SMALL_ROWS }, (_, i) => i),
})

/** Builds the query anew, as a server does for each request. */
async function smallQuery() {
  return (await small.filter(col('v').gt(100)).groupBy('k').agg(col('v').sum()).collect()).toRows()
}

async function repeated<Result>(query: () => Promise<Result>): Promise<Result> {
  for (let i = 1; i < QUERIES; i++) await query()
  return query()
}

const byKey = (rows: unknown) => (rows as { k: number }[]).toSorted((a, b) => a.k - b.k)

async function* warm(): AsyncIterable<Case | Gauge> {
  const duckdb = await openDuckdb(THREADS)
  try {
    await duckdb.connection.run(TABLE_SQL)
    const theirs = async () => (await duckdb.connection.runAndReadAll(QUERY_SQL)).getRowObjectsJS()
    yield {
      name: 'warm: 1,000 filters and group-bys of 1,000 rows',
      threads: THREADS,
      runs: 5,
      ours: { run: () => repeated(smallQuery), answer: byKey },
      peers: [{ name: 'DuckDB', run: () => repeated(theirs), answer: byKey }],
    }
  } finally {
    duckdb.close()
  }
  yield {
    name: 'warm: one filter and group-by of 1,000 rows',
    async read() {
      await repeated(smallQuery)
      const start = performance.now()
      await repeated(smallQuery)
      const ms = (performance.now() - start) / QUERIES
      return [{ label: `a mean of ${ms.toFixed(3)} ms, against ${WARM_MS} ms`, ratio: ms / WARM_MS, atMost: 1 }]
    },
  }
}

const FIRST_QUERY = {
  ours: `const { col, lazyFrame } = await import('downdraft')
    const k = Int32Array.from({ length: ${SMALL_ROWS} }, (_, i) => i % 10)
    const t = lazyFrame({ k, v: Float64Array.from(k, (_, i) => i) })
    const rows = (await t.filter(col('v').gt(100)).groupBy('k').agg(col('v').sum()).collect()).toRows()`,
  duckdb: `const { DuckDBInstance } = await import('@duckdb/node-api')
    const connection = await (await DuckDBInstance.create(':memory:')).connect()
    await connection.run('${TABLE_SQL}')
    const rows = (await connection.runAndReadAll('${QUERY_SQL}')).getRowObjectsJS()`,
}

/** The child keeps the time itself, since Node's own start would blur the difference. */
function inNewProcess(code: string): { ms: number; rows: unknown } {
  const script = `const start = performance.now()
    ${code}
    console.log(JSON.stringify({ ms: performance.now() - start, rows }))`
  const cwd = new URL('../..', import.meta.url)
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd, encoding: 'utf8' }))
}

const firstQuery: Gauge = {
  name: "a process's first query, import included (best of 7)",
  async read() {
    const runs = Array.from({ length: 7 }, () => [FIRST_QUERY.ours, FIRST_QUERY.duckdb].map(inNewProcess))
    if (new Set(runs.flat().map(({ rows }) => JSON.stringify(byKey(rows)))).size > 1) {
      throw new Error('DuckDB gives another answer.')
    }
    const [ours, theirs] = [0, 1].map((side) => Math.min(...runs.map((run) => run[side]!.ms))) as [number, number]
    return [
      { label: `${ours.toFixed(0)} ms, against DuckDB's ${theirs.toFixed(0)} ms`, ratio: ours / theirs, atMost: 1.5 },
    ]
  },
}

/** The longest time for which a timer that is always due could not run. */
async function longestStall(query: LazyFrame<unknown>): Promise<number> {
  let [last, longest] = [performance.now(), 0]
  const tick = () => {
    longest = Math.max(longest, performance.now() - last)
    last = performance.now()
  }
  const timer = setInterval(tick, 1)
  try {
    await query.collect()
    tick()
  } finally {
    clearInterval(timer)
  }
  return longest
}

const stalls: Gauge = {
  name: 'event loop: the longest stall on 10 M rows (worst of 3)',
  async read() {
    const random = seededRandom(12)
    const below = (limit: number) => Int32Array.from({ length: LARGE_ROWS }, () => random() * limit)
    const v = Float64Array.from({ length: LARGE_ROWS }, random)
    const large = lazyFrame({ few: below(100), many: below(LARGE_ROWS), v })
    const other = lazyFrame({ many: Int32Array.from(v, (_, i) => i), w: v })
    const queries = {
      filter: large.filter(col('v').gt(0.5)),
      'group-by, few groups': large.groupBy('few').agg(col('v').mean()),
      'group-by, many groups': large.groupBy('many').agg(col('v').mean()),
      join: large.join(other, { on: 'many' }),
      sort: large.sort('v'),
      'running window': large.withColumns(col('v').cumSum().over('few')),
      'ordered window': large.withColumns(col('v').cumSum().over('few', { orderBy: 'many' })),
    }
    const readings = []
    for (const [name, query] of Object.entries(queries)) {
      const ms = Math.max(await longestStall(query), await longestStall(query), await longestStall(query))
      readings.push({ label: `${name}: ${ms.toFixed(0)} ms, against ${STALL_MS} ms`, ratio: ms / STALL_MS, atMost: 1 })
    }
    return readings
  },
}

export default async function* latency(): AsyncIterable<Case | Gauge> {
  yield* warm()
  yield firstQuery
  yield stalls
}
