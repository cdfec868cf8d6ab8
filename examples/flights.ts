// How late were flights out of Hawaii, as a mean over the past week? The flights are in PostgreSQL, the airports in memory.
import { closeConnections, col, datetime, len, scanCsv, scanDb } from 'downdraft'
import { startEmbeddedPostgres, startPostgres } from '../test/support/servers/postgres.js'
import { dataset, withFlights } from './sample-data.js'

async function showDelays(url: string): Promise<void> {
  const airports = await scanCsv(dataset('airports.csv')).rename({ iata: 'origin' }).collect()
  const flights = scanDb({ table: 'flights' }, url)

  const query = airports
    .lazy()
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
  const tableRows = (await flights.select(len()).collect()).item()
  for (const scan of scans.filter((scan) => scan.query)) {
    console.log(`The SQL sent:\n${scan.query}\n\nFetched ${scan.rows} of the table's ${tableRows} rows.\n`)
  }
  console.log(frame)
}

const server = await (process.env.DOWNDRAFT_POSTGRES_URL ? startPostgres() : startEmbeddedPostgres())
await withFlights(server, (url) => showDelays(url).finally(closeConnections))
