// File sinks and scans, and inputs that come in thousands of pieces.

import { join } from 'node:path'
import { Table, tableToIPC } from 'apache-arrow'
import {
  col,
  concat,
  defineSource,
  fromArrow,
  type LazyFrame,
  scanCsv,
  scanDelta,
  scanIpc,
  scanNdjson,
  scanParquet,
  scanSyntheticPanel,
  scanSyntheticRegression,
} from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import {
  duckdbPeer,
  fieldOf,
  mostlyNull,
  polarsPeer,
  type Setting,
  type Shape,
  type SweepCase,
  uniform,
  word,
} from '../cases.js'
import { digestsLike } from '../digest.js'

interface Format {
  scan(path: string): LazyFrame
  polarsScan(path: string): pl.LazyDataFrame
  polarsWrite(frame: pl.DataFrame, path: string): void
  /** DuckDB's name for it. */
  readonly sql?: string
}

// biome-ignore format: one format on each line
const FORMATS = {
  Parquet: { scan: scanParquet, polarsScan: pl.scanParquet, polarsWrite: (f, path) => f.writeParquet(path, { compression: 'snappy' }), sql: 'parquet' },
  Csv: { scan: scanCsv, polarsScan: (path) => pl.scanCSV(path, { inferSchemaLength: 1000 }), polarsWrite: (f, path) => f.writeCSV(path), sql: 'csv' },
  Ipc: { scan: scanIpc, polarsScan: pl.scanIPC, polarsWrite: (f, path) => f.writeIPC(path) },
  Ndjson: { scan: scanNdjson, polarsScan: (path) => pl.scanJson(path, { inferSchemaLength: 1000 }), polarsWrite: (f, path) => f.writeJSON(path, { format: 'lines' }), sql: 'json' },
} satisfies Record<string, Format>
type FormatName = keyof typeof FORMATS

/** Each engine's file is read back by us, and must hold the same as the others'. */
async function digestOf(written: LazyFrame) {
  const rows = await written.collect()
  return digestsLike(rows).ours(rows)
}

function copyPeer({ engines, sql, folder }: Setting, options: string, scan: Format['scan']) {
  const path = join(folder, 'duckdb')
  return duckdbPeer(engines, `copy (${sql('from t')}) to '${path}' (${options})`, () => digestOf(scan(path)))
}

function sinkCase(reads: string, name: FormatName): SweepCase {
  const { scan, polarsWrite, sql }: Format = FORMATS[name]
  return {
    name: `sink${name}`,
    reads,
    prepare(s) {
      const [ours, polars] = [join(s.folder, 'ours'), join(s.folder, 'polars')]
      return {
        ours: { run: () => s.ours[0][`sink${name}`](ours, s.options), answer: () => digestOf(scan(ours)) },
        peers: [
          polarsPeer(
            () => polarsWrite(s.polars[0], polars),
            () => digestOf(scan(polars)),
          ),
          ...(sql ? [copyPeer(s, `format ${sql}`, scan)] : []),
        ],
      }
    },
  }
}

/** Slices of equal length. */
function piecesOf<Piece>(rows: number, count: number, slice: (start: number, length: number) => Piece): Piece[] {
  const length = Math.ceil(rows / count)
  return Array.from({ length: Math.ceil(rows / length) }, (_, i) => slice(i * length, length))
}

/** Polars writes the files that everyone reads. */
function scanCase(reads: string, name: FormatName, fileCount: (rows: number) => number = () => 1): SweepCase {
  const { scan, polarsScan, polarsWrite, sql }: Format = FORMATS[name]
  return {
    name: `scan${name}`,
    reads,
    prepare(s) {
      const paths = piecesOf(s.rows, fileCount(s.rows), (start, length) => {
        const path = join(s.folder, `${String(start).padStart(10, '0')}.data`)
        polarsWrite(s.polars[0].slice(start, length), path)
        return path
      })
      const path = paths.length === 1 ? paths[0]! : join(s.folder, '*.data')
      // Left alone, DuckDB reads a wide JSON object as one map, and Polars gives its keys in any order.
      const settings = name === 'Ndjson' ? ', map_inference_threshold = -1' : ''
      const { columns } = s.polars[0]
      return fieldOf(s, {
        ours: () => scan(path),
        sql: sql && `from read_${sql}('${path}'${settings})`,
        polars: () => polarsScan(path).select(...columns),
      })
    },
  }
}

export const fileCases = (reads: string, formats: readonly FormatName[]): SweepCase[] =>
  formats.flatMap((name) => [sinkCase(reads, name), scanCase(reads, name)])

/** No peer has these generators, so DuckDB draws as many normal numbers. Only the row count is compared. */
function synthetic(name: string, ours: (rows: number) => LazyFrame): SweepCase {
  const normal = 'sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())'
  return {
    name,
    reads: 'id',
    prepare({ engines, rows, options }) {
      const sql = `select a, b, a - b + c from (select ${normal} a, ${normal} b, ${normal} c from data)`
      const count = async () => (await engines.duckdb.rows(`select count(*)::double from (${sql})`))[0]![0]
      return {
        ours: { run: async () => (await ours(rows).collect(options)).height },
        peers: [duckdbPeer(engines, sql, count)],
      }
    },
  }
}

const columns = () => ({
  id: 'i',
  x: mostlyNull(uniform(1), 1),
  name: `${word(randomBelow(10, 2))} || ', "commande" numéro ' || ${randomBelow(1e8, 3)}`,
})

/** The peers have no Delta of their own, so they write and read the same rows as plain Parquet. */
export const files: Shape = {
  name: 'files',
  columns: (rows) => ({ ...columns(), day: `date '2024-01-01' + (i * 20 // ${rows})::int` }),
  cases: [
    ...fileCases('id x name', ['Parquet', 'Csv', 'Ipc', 'Ndjson']),
    {
      name: 'sinkDelta',
      reads: 'id x name',
      prepare: (s) => ({
        ours: {
          run: () => s.ours[0].sinkDelta(join(s.folder, 'ours'), { ...s.options, mode: 'overwrite' }),
          answer: () => digestOf(scanDelta(join(s.folder, 'ours'))),
        },
        peers: [copyPeer(s, 'format parquet', scanParquet)],
      }),
    },
    {
      name: 'scanDelta',
      reads: 'id x name',
      async prepare(s) {
        const [table, glob] = [join(s.folder, 'table'), join(s.folder, 'table', '*.parquet')]
        await s.ours[0].sinkDelta(table)
        return fieldOf(s, { ours: () => scanDelta(table), sql: `from '${glob}'`, polars: () => pl.scanParquet(glob) })
      },
    },
    {
      name: 'cacheParquet, warm',
      reads: 'id x day',
      async prepare(s) {
        const cached = s.ours[0].cacheParquet(join(s.folder, 'cache'), { dateColumn: 'day' })
        await cached.collect()
        const file = join(s.folder, 'plain.parquet')
        await s.ours[0].sinkParquet(file)
        return fieldOf(s, { ours: () => cached, sql: `from '${file}'`, polars: () => pl.scanParquet(file) })
      },
    },
    synthetic('scanSyntheticRegression', (rows) => scanSyntheticRegression({ nSamples: rows, nFeatures: 2 })),
    synthetic('scanSyntheticPanel', (rows) =>
      scanSyntheticPanel({ startDate: '2024-01-01', endDate: '2024-01-10', nSymbols: rows / 10, nFeatures: 2 }),
    ),
  ],
}

/** Ten rows in each, until there are 2,000. */
const pieceCount = (rows: number) => Math.min(rows / 10, 2000)

async function smallFrames({ ours, rows }: Setting) {
  const slices = piecesOf(rows, pieceCount(rows), (start, length) => ours[0].slice(start, length))
  const frames = []
  for (const slice of slices) frames.push(await slice.collect())
  return frames
}

/** A query over frames that are put together anew on each run. */
function joinedUp(
  name: string,
  build: (frames: Awaited<ReturnType<typeof smallFrames>>) => () => LazyFrame,
): SweepCase {
  return {
    name,
    reads: 'id x name',
    async prepare(s) {
      const whole = build(await smallFrames(s))
      const theirs = piecesOf(s.rows, pieceCount(s.rows), (start, length) => s.polars[0].slice(start, length))
      return fieldOf(s, {
        ours: () => whole().filter(col('x').gt(0.5)),
        polars: () => pl.concat(theirs, { rechunk: false, how: 'vertical' }).lazy().filter(pl.col('x').gt(0.5)),
      })
    },
  }
}

const batchesOf = (frames: Awaited<ReturnType<typeof smallFrames>>) => frames.flatMap((each) => each.toArrow().batches)

export const pieces: Shape = {
  name: 'pieces',
  columns: (rows) => ({ ...columns(), part: `i % ${Math.min(pieceCount(rows), 1000)}` }),
  cases: [
    ...(['Parquet', 'Csv', 'Ipc', 'Ndjson'] as const).map((name) => scanCase('id name', name, pieceCount)),
    joinedUp('concat', (frames) => () => concat(frames.map((each) => each.lazy()))),
    joinedUp('fromArrow of a table', (frames) => {
      const table = new Table(batchesOf(frames))
      return () => fromArrow(table)
    }),
    joinedUp('defineSource', (frames) => {
      const batches = batchesOf(frames)
      async function* read() {
        yield* batches
      }
      return () => defineSource({ name: 'pieces', schema: frames[0]!.schema, read })
    }),
    {
      name: 'fromArrow of IPC bytes',
      reads: 'id x name',
      async prepare(s) {
        const bytes = Buffer.from(tableToIPC(new Table(batchesOf(await smallFrames(s)))))
        return fieldOf(s, { ours: () => fromArrow(bytes), polars: () => pl.readIPCStream(bytes).lazy() })
      },
    },
    {
      name: 'sinkParquet, partitionBy',
      reads: 'id x part',
      prepare(s) {
        const scan = (folder: string) => scanParquet(join(folder, '**/*.parquet')).select('id', 'x')
        let [runs, path] = [0, '']
        const run = () => {
          path = join(s.folder, `ours${runs++}`)
          return s.ours[0].sinkParquet(path, { ...s.options, partitionBy: 'part' })
        }
        return {
          ours: { run, answer: () => digestOf(scan(path)) },
          peers: [copyPeer(s, 'format parquet, partition_by part, overwrite_or_ignore', scan)],
        }
      },
    },
  ],
}
