import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openEngines, randomBelow, THREADS } from '../engines.js'
import type { Suite } from '../harness.js'

const ROWS = Number(process.env.PARQUET_WRITE_ROWS ?? 10_000_000)

const TRADES = `select
    i as id,
    ${randomBelow(1000, 1)} as size,
    case when i % 10 <> 0 then ${randomBelow(1_000_000, 2)} / 7 end as ratio,
    (${randomBelow(1_000_000, 3)} / 100)::decimal(12, 2) as price,
    make_timestamp((1704067200 + i) * 1000000) as "at",
    'S' || ${randomBelow(500, 4)} as symbol,
    left(md5(i::varchar), 8 + i % 17) as note,
    ${randomBelow(100, 5)} as desk
  from range(${ROWS}) t(i)`

const CASES = [
  { name: 'one file', partitionBy: [], copyOptions: '' },
  { name: '100 partitions', partitionBy: ['desk'], copyOptions: ', partition_by desk' },
] as const

const suite: Suite = async function* () {
  const engines = await openEngines()
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  try {
    const { ours } = await engines.load('trades', TRADES, ['symbol'])
    for (const { name, partitionBy, copyOptions } of CASES) {
      let outputs = 0
      const writing = (write: (path: string) => Promise<unknown>) => ({
        async run() {
          const path = join(folder, name, String(outputs++))
          await write(path)
          return partitionBy.length > 0 ? `${path}/*/*` : path
        },
        answer: async (files: unknown) => {
          const digest = 'count(*), bit_xor(hash(id, size, ratio, price, "at", symbol, note, desk::integer))'
          return engines.duckdb.rows(`select ${digest} from read_parquet('${files}')`)
        },
      })
      mkdirSync(join(folder, name))
      const copy = (path: string) =>
        engines.duckdb.connection.run(`copy trades to '${path}' (format parquet, compression snappy${copyOptions})`)
      yield {
        name: `${ROWS / 1e6} M rows of 8 mixed columns to Snappy Parquet, ${name}`,
        threads: THREADS,
        runs: 3,
        ours: writing((path) => ours.sinkParquet(path, { partitionBy, threads: THREADS })),
        peers: [{ name: 'DuckDB COPY', target: 0.67, ...writing(copy) }],
      }
      rmSync(join(folder, name), { recursive: true })
    }
  } finally {
    engines.close()
    rmSync(folder, { recursive: true })
  }
}

export default suite
