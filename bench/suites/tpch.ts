// The 22 TPC-H queries, with decimal money columns.
import type { DuckDBResultReader } from '@duckdb/node-api'
import type { DataFrame } from 'downdraft'
import pl from 'nodejs-polars'
import { type Loaded, openEngines, THREADS } from '../engines.js'
import { agree, type Case, type Peer } from '../harness.js'
import { duckdbRows, ourRows } from '../tpch/answers.js'
import { POLARS_QUERIES } from '../tpch/polars.js'
import { QUERIES } from '../tpch/queries.js'
import { mapTables, SUPPLIERS_PER_SCALE, TABLE_NAMES, type Tables } from '../tpch/schema.js'
import { sqlQueries } from '../tpch/sql.js'
import { configuredTables } from '../tpch/tables.js'

const recast = (frame: pl.DataFrame, from: string, to: pl.DataType) =>
  frame.withColumns(
    ...frame.columns.filter((name) => frame.schema[name]!.variant === from).map((name) => pl.col(name).cast(to)),
  )

const withFloats = (frame: pl.DataFrame) => recast(frame, 'Decimal', pl.Float64)

const polarsRows = (frame: pl.DataFrame) =>
  recast(withFloats(frame), 'Date', pl.String)
    .rows()
    .map((row) => row.map((value) => (typeof value === 'bigint' ? Number(value) : value)))

/** Polars on the faster of its two engines, with decimals if they give the right answer: it rounds their products. */
function polarsPeer(
  query: (tables: Tables<pl.LazyDataFrame>) => pl.LazyDataFrame,
  forms: Record<string, Tables<pl.DataFrame>>,
  expected: unknown,
): Peer<pl.DataFrame> {
  for (const [money, tables] of Object.entries(forms)) {
    const trials = (['in-memory', 'streaming'] as const).flatMap((engine) => {
      const run = () => query(mapTables((name) => tables[name].lazy())).collectSync({ engine })
      if (!agree(expected, polarsRows(run()))) return []
      const start = performance.now()
      run()
      return { run, note: `${money}, ${engine}`, ms: performance.now() - start }
    })
    const [fastest] = trials.sort((a, b) => a.ms - b.ms)
    if (fastest)
      return { name: 'nodejs-polars', meanTarget: 2, note: fastest.note, run: fastest.run, answer: polarsRows }
  }
  throw new Error('nodejs-polars and DuckDB give different answers.')
}

export default async function* tpch(wanted: RegExp): AsyncIterable<Case> {
  const engines = await openEngines()
  try {
    const selects = configuredTables()
    const loaded = new Map<string, Loaded>()
    for (const name of TABLE_NAMES) loaded.set(name, await engines.load(name, selects[name]))
    const ours = mapTables((name) => loaded.get(name)!.ours)
    const decimals = mapTables((name) => loaded.get(name)!.polars)
    const forms = {
      decimals,
      'floats, as its decimals give another answer': mapTables((name) => withFloats(decimals[name])),
    }
    const scale = decimals.supplier.height / SUPPLIERS_PER_SCALE
    console.log(`Scale factor ${scale}: ${decimals.lineitem.height} line items.`)

    for (const [name, sql] of Object.entries(sqlQueries(scale))) {
      if (!wanted.test(name)) continue
      const runSql = () => engines.duckdb.connection.runAndReadAll(sql)
      const expected = await runSql()
      yield {
        name,
        threads: THREADS,
        runs: 5,
        ours: {
          run: () => QUERIES[name]!(ours, scale).collect({ threads: THREADS }),
          answer(frame: DataFrame) {
            if (!agree(ourRows(frame), duckdbRows(expected))) throw new Error('DuckDB gives another answer.')
            return ourRows(frame, 'number')
          },
        },
        peers: [
          {
            name: 'DuckDB',
            meanTarget: 1,
            run: runSql,
            answer: (reader: DuckDBResultReader) => duckdbRows(reader, 'number'),
          },
          polarsPeer((tables) => POLARS_QUERIES[name]!(tables, scale), forms, duckdbRows(expected, 'number')),
        ],
      }
    }
  } finally {
    engines.close()
  }
}
