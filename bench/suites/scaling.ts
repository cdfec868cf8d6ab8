// Peak memory beside DuckDB's, and the cost of ten times the rows. Every measurement has a process of its own.
import { execFile } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { agree, type Gauge, type Reading } from '../harness.js'
import type { Report } from '../scaling/child.js'
import { QUERIES } from '../scaling/queries.js'

const CHILD = fileURLToPath(new URL('../scaling/child.ts', import.meta.url))
const THREADS = availableParallelism()

async function inChild(engine: string, query: string, rows: number): Promise<Report> {
  const args = [...process.execArgv, CHILD, engine, query, String(rows), String(THREADS)]
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout)
}

async function onBoth(query: string, rows: number) {
  const ours = await inChild('downdraft', query, rows)
  const duckdb = await inChild('DuckDB', query, rows)
  if (!agree(ours.checksums, duckdb.checksums))
    throw new Error('DuckDB gives another answer.', { cause: { ours, duckdb } })
  return { ours, duckdb }
}

const memory = (what: string, ours: number, duckdb: number): Reading => ({
  label: `${what}: ${(ours / 2 ** 20).toFixed(0)} MiB against DuckDB's ${(duckdb / 2 ** 20).toFixed(0)} MiB`,
  ratio: ours / duckdb,
  atMost: 1.5,
})

const slowdown = (engine: string, small: Report, large: Report): Reading => ({
  label: `${engine}: ${large.ms.toFixed(1)} ms against ${small.ms.toFixed(1)} ms at 1 M rows`,
  ratio: large.ms / small.ms,
})

export default async function* scaling(): AsyncIterable<Gauge> {
  for (const query of Object.keys(QUERIES)) {
    yield {
      name: `${query}, 10 M rows (${THREADS} threads; a lower ratio is better)`,
      async read() {
        const small = await onBoth(query, 1_000_000)
        const { ours, duckdb } = await onBoth(query, 10_000_000)
        return [
          memory('peak of the process', ours.peak, duckdb.peak),
          memory('growth during the query', ours.growth, duckdb.growth),
          { ...slowdown('downdraft', small.ours, ours), atMost: 12 },
          slowdown('DuckDB', small.duckdb, duckdb),
        ]
      },
    }
  }
}
