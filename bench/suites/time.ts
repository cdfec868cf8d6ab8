// Functions of dates and times over 10 M rows in memory, in no order, across ten years.
import { col, types } from 'downdraft'
import pl from 'nodejs-polars'
import { openEngines, THREADS } from '../engines.js'
import type { Case } from '../harness.js'

const ROWS = 10_000_000
const FORMAT = '%Y-%m-%d %H:%M:%S'
const [t, text] = [col('t'), col('text')]

/** Each with DuckDB's form and, where its Node binding has one, that of Polars. */
const FUNCTIONS = {
  year: [t.dt.year(), 'year(t)', pl.col('t').date.year()],
  week: [t.dt.week(), 'week(t)', pl.col('t').date.week()],
  hour: [t.dt.hour(), 'hour(t)', pl.col('t').date.hour()],
  'hour in a zone': [t.dt.convertTimeZone('Europe/Paris').dt.hour(), `hour(make_timestamptz(epoch_us(t)))`],
  'truncate to months': [t.dt.truncate('1mo').dt.epoch(), `epoch_us(date_trunc('month', t))`],
  'truncate to hours': [t.dt.truncate('1h').dt.epoch(), `epoch_us(date_trunc('hour', t))`],
  'add a month': [t.add('1mo').dt.epoch(), 'epoch_us(t + interval 1 month)'],
  strftime: [t.dt.strftime(FORMAT), `strftime(t, '${FORMAT}')`, pl.col('t').date.strftime(FORMAT)],
  'read a format': [text.str.toDatetime(FORMAT).dt.epoch(), `epoch_us(strptime(text, '${FORMAT}'))`],
  'cast from text': [text.cast(types.datetime()).dt.epoch(), 'epoch_us(text::timestamp)'],
} as const

export default async function* time(): AsyncIterable<Case> {
  const engines = await openEngines()
  try {
    const moments = `select make_timestamp(1500000000000000 + (hash(i) % 315360000000000)::bigint) as t from range(${ROWS}) r(i)`
    const { ours, polars } = await engines.load(
      'moments',
      `select t, strftime(t, '${FORMAT}') as text from (${moments})`,
    )
    await engines.duckdb.connection.run(`set TimeZone = 'Europe/Paris'`)
    for (const [name, [expr, sql, theirs]] of Object.entries(FUNCTIONS)) {
      const duckdb = async () => String((await engines.duckdb.rows(`select max(${sql}) from moments`))[0]![0])
      const peers = [{ name: 'DuckDB', target: 0.5, run: duckdb }]
      if (theirs)
        peers.push({ name: 'Polars', target: 0.5, run: async () => String(polars.select(theirs.max()).row(0)[0]) })
      const run = async () => String((await ours.select(expr.max()).collect({ threads: THREADS })).item())
      yield { name: `${name}, 10 M rows`, threads: THREADS, runs: 3, ours: { run }, peers }
    }
  } finally {
    engines.close()
  }
}
