// How late were flights out of Hawaii, as a mean over the past week? The flights are in PostgreSQL, the airports in memory.
import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { csvParse } from 'd3-dsv'
import { closeConnections, col, datetime, lazyFrame, scanDb } from 'downdraft'
import { runSql, startEmbeddedPostgres, startPostgres } from '../test/support/servers/postgres.js'

const dataset = (file: string) => readFileSync(new URL(`../data/${file}`, import.meta.resolve('vega-datasets')), 'utf8')

async function loadFlights(url: string, table: string): Promise<number> {
  await runSql(
    url,
    `create table ${table} as
     select date as departure, origin, destination, delay, distance
     from json_to_recordset($1) as flight(date timestamp, origin text, destination text, delay integer, distance integer)`,
    [dataset('flights-20k.json')],
  )
  const [counted] = await runSql(url, `select count(*) from ${table}`)
  return Number(counted!.count)
}

async function showDelays(url: string, table: string, tableRows: number): Promise<void> {
  const airports = lazyFrame(
    csvParse(dataset('airports.csv'), ({ iata, city, state }) => ({ origin: iata!, city: city!, state: state! })),
  )
  const flights = scanDb({ table }, url)

  const query = airports
    .filter(col('state').eq('HI'))
    .filteredJoin(flights, { on: 'origin' })
    .tsWithColumns([col('delay').rollingMeanBy('departure', '7d').over('origin').round(1).alias('weekMeanDelay')], {
      indexCol: 'departure',
      lookback: '7d',
    })
    .filter(col('departure').gte(datetime('2001-03-29T00:00:00')))
    .select('departure', 'origin', 'city', 'delay', 'weekMeanDelay')
    .sort(['departure', 'origin'])

  console.log(`The plan:\n${await query.explain()}\n`)
  const { frame, scans } = await query.profile()
  for (const scan of scans.filter((scan) => scan.query)) {
    console.log(`The SQL sent:\n${scan.query}\n\nFetched ${scan.rows} of the table's ${tableRows} rows.\n`)
  }
  console.log(frame)
}

const server = await (process.env.DOWNDRAFT_POSTGRES_URL ? startPostgres() : startEmbeddedPostgres())
const schema = `downdraft_demo_${randomBytes(4).toString('hex')}`
try {
  await runSql(server.url, `create schema ${schema}`)
  const table = `${schema}.flights`
  await showDelays(server.url, table, await loadFlights(server.url, table))
} finally {
  await closeConnections()
  await runSql(server.url, `drop schema if exists ${schema} cascade`).finally(server.stop)
}
