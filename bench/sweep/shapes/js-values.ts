// The ways between a frame and JS values or Arrow.

import { type Table, tableFromIPC, tableToIPC } from 'apache-arrow'
import { col, type DataFrame, fromArrow, lazyFrame, types } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { fieldOf, mostlyNull, polarsPeer, type Setting, type Shape, type SweepCase, uniform, word } from '../cases.js'
import type { Entrant, Field } from '../race.js'

/** The peers give 64-bit integers as bigints. */
const plain = (value: unknown) => JSON.parse(JSON.stringify(value, (_, v) => (typeof v === 'bigint' ? Number(v) : v)))
const ends = (values: ArrayLike<unknown>) => plain([values.length, values[0], values[values.length - 1]])
const columnEnds = (columns: Record<string, unknown[]>) => Object.values(columns).map(ends)
const tableShape = (table: Table) => [table.numRows, table.numCols, table.getChildAt(0)!.nullCount]

function duckdbReading<Result>(
  { engines, sql }: Setting,
  read: (reader: Awaited<ReturnType<typeof engines.duckdb.connection.run>>) => Promise<Result>,
  answer: (result: Result) => unknown,
): Entrant<Result> {
  const { connection } = engines.duckdb
  return { name: 'DuckDB', run: async () => read(await connection.stream(sql('from t'))), answer }
}

async function count<Item>(items: AsyncIterable<Item>, size: (item: Item) => number): Promise<number> {
  let total = 0
  for await (const item of items) total += size(item)
  return total
}

const collected = ({ ours, options }: Setting): Promise<DataFrame> => ours[0].collect(options)
const same = (value: unknown) => value

/** Polars makes its Arrow table from IPC bytes, the only way that it has. */
const polarsTable = ({ polars }: Setting) => tableFromIPC(polars[0].writeIPCStream())

const WAYS = {
  toRows: (s) => ({
    ours: { run: async () => (await collected(s)).toRows(), answer: ends },
    peers: [polarsPeer(() => s.polars[0].toRecords(), ends), duckdbReading(s, (r) => r.getRowObjectsJS(), ends)],
  }),
  toColumns: (s) => ({
    ours: { run: async () => (await collected(s)).toColumns(), answer: columnEnds },
    peers: [
      polarsPeer(() => s.polars[0].toObject(), columnEnds),
      duckdbReading(s, (r) => r.getColumnsObjectJS(), columnEnds),
    ],
  }),
  toJSON: (s) => ({
    ours: { run: async () => (await collected(s)).toJSON(), answer: (rows: unknown[]) => rows.length },
    peers: [
      duckdbReading(
        s,
        (r) => r.getRowObjectsJson(),
        (rows) => rows.length,
      ),
    ],
  }),
  toString: (s) => ({
    ours: { run: async () => String(await collected(s)).includes('id') },
    peers: [polarsPeer(() => String(s.polars[0]).includes('id'), same)],
  }),
  toArrow: (s) => ({
    ours: { run: async () => (await collected(s)).toArrow(), answer: tableShape },
    peers: [polarsPeer(() => polarsTable(s), tableShape)],
  }),
  iterRows: (s) => ({
    ours: { run: () => count(s.ours[0].iterRows(s.options), () => 1) },
    peers: [duckdbReading(s, (r) => count(r.yieldRowObjectJs(), (rows) => rows.length), same)],
  }),
  iterBatches: (s) => ({
    ours: { run: () => count(s.ours[0].iterBatches(s.options), (batch) => batch.numRows) },
    peers: [duckdbReading(s, (r) => count(r, (chunk) => chunk.rowCount), same)],
  }),
  'lazyFrame from rows': async (s) => {
    const rows = (await collected(s)).toRows()
    return fieldOf(s, {
      ours: () => lazyFrame(rows),
      polars: () => pl.readRecords(rows, { inferSchemaLength: 200 }).lazy(),
    })
  },
  'lazyFrame from columns': async (s) => {
    const columns = (await collected(s)).toColumns()
    return fieldOf(s, { ours: () => lazyFrame(columns), polars: () => pl.DataFrame(columns).lazy() })
  },
  'lazyFrame from typed arrays': async (s) => {
    const v = Float64Array.from((await collected(s)).toColumns().v as number[])
    const columns = { v, whole: Int32Array.from(v, (value) => value * 1e6) }
    return fieldOf(s, { ours: () => lazyFrame(columns), polars: () => pl.DataFrame(columns).lazy() })
  },
  fromArrow: async (s) => {
    const bytes = Buffer.from(tableToIPC((await collected(s)).toArrow()))
    return fieldOf(s, { ours: () => fromArrow(bytes), polars: () => pl.readIPCStream(bytes).lazy() })
  },
  collectFold: (s) => ({
    ours: { run: () => s.ours[0].collectFold('v', 0, (most, value) => Math.max(most, value as number), s.options) },
    peers: [
      polarsPeer(
        () =>
          s.polars[0]
            .getColumn('v')
            .toTypedArray()
            .reduce((a: number, b: number) => Math.max(a, b)),
        same,
      ),
    ],
  }),
  collectScan: (s) => {
    const options = { ...s.options, returnType: types.float64 }
    const most = (result: DataFrame) => result.lazy().select(col('scan').max()).collect()
    return {
      ours: {
        run: () => s.ours[0].collectScan('v', 0, (sum, value) => sum + (value as number), options),
        answer: async (result: DataFrame) => (await most(result)).item(),
      },
      peers: [
        polarsPeer(
          () => s.polars[0].getColumn('v').cumSum(),
          (sums) => sums.max(),
        ),
      ],
    }
  },
} satisfies Record<string, (setting: Setting) => Field | Promise<Field>>

export const outCases = (reads: string, ways: readonly (keyof typeof WAYS)[], suffix = ''): SweepCase[] =>
  ways.map((way) => ({ name: way + suffix, reads, prepare: WAYS[way] }))

export const jsValues: Shape = {
  name: 'js',
  valuesPerRow: 5,
  columns: () => ({
    id: 'i',
    v: uniform(1),
    x: mostlyNull(uniform(2), 2),
    name: `${word(randomBelow(10, 3))} || ' — commande numéro ' || ${randomBelow(1e8, 4)}`,
    flag: `${randomBelow(2, 5)} = 0`,
    ts: `timestamp '2024-01-01' + to_seconds(i)`,
  }),
  cases: [
    ...outCases('id v x name flag', Object.keys(WAYS) as (keyof typeof WAYS)[]),
    ...outCases('name', ['toColumns', 'lazyFrame from columns', 'fromArrow'], ' of strings'),
    ...outCases('ts', ['toRows', 'lazyFrame from columns'], ' of dates'),
  ],
}
