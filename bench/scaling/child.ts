// Runs one query on one engine, in a process that loads no other: child.ts ENGINE QUERY ROWS THREADS
import { type Formula, QUERIES, tablesOf } from './queries.js'

const TIMED_RUNS = 3

/** Memory is resident bytes. */
export interface Report {
  readonly peak: number
  readonly growth: number
  readonly ms: number
  readonly checksums: Readonly<Record<string, number>>
}

/** Runs the query and holds its whole result. The function that it gives reads that result, a part at a time. */
type Run = () => Promise<() => AsyncIterable<Record<string, ArrayLike<unknown>>>>

const [engine, name, rows, threads] = process.argv.slice(2)
const query = QUERIES[name!]!
const tables = Object.entries(tablesOf(Number(rows)))

function fill(length: number, formula: Formula): Int32Array {
  const values = new Int32Array(length)
  for (let row = 0; row < length; row++) values[row] = formula.at(row)
  return values
}

async function loadOurs(): Promise<Run> {
  const { col, lazyFrame } = await import('downdraft')
  const frames = Object.fromEntries(
    tables.map(([table, { rows, columns }]) => [
      table,
      lazyFrame(Object.fromEntries(Object.entries(columns).map(([column, formula]) => [column, fill(rows, formula)]))),
    ]),
  )
  return async () => {
    const frame = await query.ours(frames, col).collect({ threads: Number(threads) })
    return async function* () {
      yield frame.toColumns()
    }
  }
}

async function loadDuckdb(): Promise<Run> {
  const { openDuckdb } = await import('../../test/support/duckdb.js')
  const { connection } = await openDuckdb(Number(threads))
  for (const [table, { rows, columns }] of tables) {
    const values = Object.entries(columns).map(([column, { sql }]) => `(${sql})::integer as ${column}`)
    await connection.run(`create table ${table} as select ${values} from range(${rows}) numbers(i)`)
  }
  return async () => {
    const result = await connection.run(query.sql)
    return async function* () {
      for await (const chunk of result) yield chunk.getColumnsObject(result.columnNames())
    }
  }
}

async function checksumsOf(parts: AsyncIterable<Record<string, ArrayLike<unknown>>>): Promise<Record<string, number>> {
  const sums: Record<string, number> = {}
  for await (const part of parts) {
    for (const [column, values] of Object.entries(part)) {
      const carry = column === query.orderedBy ? 31 : 1
      let sum = sums[column] ?? 0
      for (let row = 0; row < values.length; row++) sum = (Math.imul(sum, carry) + Number(values[row])) | 0
      sums[column] = sum
    }
  }
  return sums
}

const highWater = () => process.resourceUsage().maxRSS * 1024

async function firstRun(run: Run): Promise<Omit<Report, 'ms'>> {
  globalThis.gc?.()
  const [before, loadingPeak] = [process.memoryUsage.rss(), highWater()]
  // The system's high-water mark tells nothing about a query that stays below the peak of loading.
  let sampled = before
  const sample = () => {
    sampled = Math.max(sampled, process.memoryUsage.rss())
  }
  const timer = setInterval(sample, 1)
  const read = await run()
  sample()
  clearInterval(timer)
  const peak = highWater()
  return { peak, growth: (peak > loadingPeak ? peak : sampled) - before, checksums: await checksumsOf(read()) }
}

const run = await (engine === 'DuckDB' ? loadDuckdb() : loadOurs())
const first = await firstRun(run)
let ms = Infinity
for (let count = 0; count < TIMED_RUNS; count++) {
  globalThis.gc?.()
  const start = performance.now()
  await run()
  ms = Math.min(ms, performance.now() - start)
}
console.log(JSON.stringify({ ...first, ms } satisfies Report))
