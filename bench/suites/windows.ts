import { col, type DataFrame, date, scanDb, types } from 'downdraft'
import { onPostgres, SCHEMA } from '../postgres.js'

const TABLE = `${SCHEMA}.readings`
/** June 2023 and the seven days before it, at one row a minute. */
const MOST_ROWS = (30 + 7) * 24 * 60

const SETUP = `
  create unlogged table ${TABLE} as select
    timestamp '2020-01-01' + i * interval '1 minute' as at,
    (i::int8 * 7919 % 10007) / 7::float8 as value
  from generate_series(0, (date '2025-01-01' - date '2020-01-01') * 24 * 60 - 1) i;
  create index on ${TABLE} (at)`

type Frame = ReturnType<typeof scanDb>

function meansInJune(frame: Frame, time: string) {
  return frame
    .withColumns(col('value').rollingMeanBy(time, '7d').alias('mean'))
    .filter(col(time).gte(date('2023-06-01')), col(time).lt(date('2023-07-01')))
    .select(col(time).alias('time'), 'mean')
}

const QUERIES = {
  'of every reading': (readings: Frame) => meansInJune(readings, 'at'),
  'of daily totals': (readings: Frame) =>
    meansInJune(readings.groupBy(col('at').cast(types.date).alias('day')).agg(col('value').sum()), 'day'),
}

/** Asks the server how many of its rows pass the filter that reaches the scan. */
async function checkRowsRead(readings: Frame, query: (readings: Frame) => Frame): Promise<void> {
  let asked = readings
  const watched = readings.debug(({ predicate }) => {
    asked = readings.filter(predicate)
  })
  await query(watched).collect()
  const rows = Number((await asked.select(col('at').count()).collect()).item())
  if (rows > MOST_ROWS) throw new Error(`The query reads ${rows} rows, but the month and 7 days hold ${MOST_ROWS}.`)
  console.log(`\nThe next query reads ${rows} rows; the month and 7 days hold ${MOST_ROWS}.`)
}

export default onPostgres(async function* (url, client) {
  await client.query(SETUP)
  await client.query(`vacuum (freeze, analyze) ${TABLE}`)
  const readings = scanDb({ table: TABLE }, url)
  for (const [name, build] of Object.entries(QUERIES)) {
    await checkRowsRead(readings, build)
    const contender = (pushdown: boolean) => ({
      run: () => build(readings).collect({ pushdown, threads: 1 }),
      answer: async (result: unknown) => (await (result as DataFrame).lazy().sort('time').collect()).toRows(),
    })
    yield {
      name: `7-day rolling mean ${name}, for one month out of five years (2.6 M rows)`,
      threads: 1,
      runs: 5,
      ours: contender(true),
      peers: [{ name: 'pushdown: false', target: 20, ...contender(false) }],
    }
  }
})
