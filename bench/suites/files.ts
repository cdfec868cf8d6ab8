// NDJSON and IPC, thousands of tiny files, and files of 500 columns. FILES_ROWS sets the size of the first two.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { col, type LazyFrame, len, scanCsv, scanIpc, scanNdjson, scanParquet } from 'downdraft'
import pl from 'nodejs-polars'
import { openDuckdb } from '../../test/support/duckdb.js'
import { randomBelow, THREADS } from '../engines.js'
import type { Case } from '../harness.js'

const ROWS = Number(process.env.FILES_ROWS ?? 2_000_000)
const [TINY_FILES, TINY_ROWS, WIDE_COLUMNS, WIDE_ROWS] = [3000, 100, 500, 50_000]
const WITHIN_TWICE = 0.5
const SCANS = { parquet: scanParquet, csv: scanCsv }

const trades = (rows: number) => `select i as id, ${randomBelow(1000, 1)}::bigint as size,
    case when i % 10 <> 0 then (i % 99991) / 7 end as ratio, ${randomBelow(1_000_000, 2)} / 100 as price, i % 3 = 0 as buy,
    date '2020-01-01' + (i % 2000)::integer as day, 'S' || i % 500 as symbol,
    left(md5(i::varchar), 8 + i % 17) || if(i % 8 = 0, ', "noted"', '.') as note
  from range(${rows}) t(i)`

const [NUMBERS, TEXTS] = [
  ['id', 'size', 'ratio', 'price'],
  ['symbol', 'note'],
]
const TOTALS = [
  ...NUMBERS.map((name) => `sum(${name})`),
  ...TEXTS.map((name) => `sum(contains(${name}, '1')::integer)`),
].join()

const numbersIn = (rows: readonly (readonly unknown[])[]) => rows.map((row) => row.map(Number))
const collect = async (frame: LazyFrame) =>
  numbersIn((await frame.collect({ threads: THREADS })).toRows().map(Object.values))
const ourTotals = (frame: LazyFrame) =>
  collect(
    frame.select(
      ...NUMBERS.map((name) => col(name).sum()),
      ...TEXTS.map((name) => col(name).str.contains('1', { literal: true }).sum()),
    ),
  )

async function polarsTotals(frame: pl.LazyDataFrame) {
  const totals = [
    ...NUMBERS.map((name) => pl.col(name).sum()),
    ...TEXTS.map((name) => pl.col(name).str.contains('1', true).sum()),
  ]
  return numbersIn((await frame.select(...totals).collect()).rows())
}

export default async function* files(wanted: RegExp): AsyncIterable<Case> {
  const duckdb = await openDuckdb(THREADS)
  const root = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  const ask = async (sql: string) => numbersIn(await duckdb.rows(sql))
  const peer = (sql: string) => ({ name: 'DuckDB', target: WITHIN_TWICE, run: () => ask(sql) })
  const copy = (select: string, path: string) => duckdb.connection.run(`copy (${select}) to '${path}'`)
  const usual = { threads: THREADS, runs: 3 }

  async function* formats(): AsyncIterable<Case> {
    const [source, lines, ipc] = [`${root}/source.parquet`, `${root}/input.ndjson`, `${root}/input.ipc`]
    await copy(trades(ROWS), source)
    await copy(trades(ROWS), lines)
    const [ours, theirs] = [(await scanParquet(source).collect()).lazy(), pl.readParquet(source)]
    theirs.writeIPC(ipc)
    const readBack = (name: string) => () => ask(`select ${TOTALS} from '${root}/${name}.ndjson'`)
    const writeByPolars = () => theirs.writeJSON(`${root}/theirs.ndjson`, { format: 'lines' })
    yield {
      ...usual,
      name: 'write NDJSON',
      ours: { run: () => ours.sinkNdjson(`${root}/ours.ndjson`, { threads: THREADS }), answer: readBack('ours') },
      peers: [{ name: 'Polars', target: WITHIN_TWICE, run: writeByPolars, answer: readBack('theirs') }],
    }
    yield {
      ...usual,
      name: 'read NDJSON',
      ours: { run: () => ourTotals(scanNdjson(lines)) },
      peers: [
        peer(`select ${TOTALS} from '${lines}'`),
        { name: 'Polars', run: () => polarsTotals(pl.scanJson(lines)) },
      ],
    }
    yield {
      ...usual,
      name: 'read IPC',
      ours: { run: () => ourTotals(scanIpc(ipc)) },
      peers: [{ name: 'Polars', run: () => polarsTotals(pl.scanIPC(ipc)) }],
    }
  }

  try {
    // downdraft keeps footers between queries, so DuckDB may too.
    await duckdb.connection.run('set parquet_metadata_cache = true')
    if (['write NDJSON', 'read NDJSON', 'read IPC'].some((name) => wanted.test(name))) yield* formats()
    for (const [format, scan] of Object.entries(SCANS)) {
      const [tiny, wide] = [`${TINY_FILES} tiny files, ${format}`, `${WIDE_COLUMNS} columns, ${format}`]
      if (wanted.test(tiny)) {
        const folder = join(root, format)
        mkdirSync(folder)
        await copy(trades(TINY_ROWS), `${folder}/0.${format}`)
        for (let i = 1; i < TINY_FILES; i++) copyFileSync(`${folder}/0.${format}`, `${folder}/${i}.${format}`)
        const glob = `${folder}/*.${format}`
        const run = () => collect(scan(glob).filter(col('size').gt(500)).select(len(), col('price').sum()))
        yield {
          ...usual,
          name: tiny,
          ours: { run },
          peers: [peer(`select count(*), sum(price) from '${glob}' where size > 500`)],
        }
      }
      if (!wanted.test(wide)) continue
      const path = `${root}/wide.${format}`
      const names = Array.from({ length: WIDE_COLUMNS }, (_, k) => `c${k}`)
      const values = names.map(
        (name, k) => `${k % 2 ? randomBelow(1000, k) : `${randomBelow(1e6, k)} / 100`} as ${name}`,
      )
      await copy(`select ${values} from range(${WIDE_ROWS}) t(i)`, path)
      const run = () => collect(scan(path).select(...names.map((name) => col(name).sum())))
      yield {
        ...usual,
        name: wide,
        ours: { run },
        peers: [peer(`select ${names.map((name) => `sum(${name})`)} from '${path}'`)],
      }
    }
  } finally {
    duckdb.close()
    rmSync(root, { recursive: true })
  }
}
