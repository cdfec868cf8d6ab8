// A nightly job: the flights that changed in PostgreSQL, with their states from a CSV file, merged into a Delta table.
// It is safe to run twice.
//
//   incremental-etl.ts POSTGRES_URL AIRPORTS_CSV DELTA_TABLE
import { col, scanCsv, scanDb, scanDelta } from 'downdraft'

interface Flight {
  id: number
  departure: Date
  origin: string
  destination: string
  delay: number
  distance: number
  status: string
  updated_at: Date
}

/** A transaction may commit this long after the time that it wrote, so each run reads that much again. */
const OVERLAP_MS = 3_600_000

const [url, airportsFile, lake] = process.argv.slice(2)
if (!url || !airportsFile || !lake)
  throw new Error('Pass a PostgreSQL URL, the CSV file of airports and a Delta table.')

const states = scanCsv<{ iata: string; state: string }>(airportsFile).select('iata', 'state')
const flights = scanDb<Flight>({ table: 'flights' }, url)
  .join(states, { leftOn: 'origin', rightOn: 'iata', how: 'left' })
  .withColumns(col('departure').dt.strftime('%Y-%m').alias('month'))

// Creates an empty table on the first run, and does nothing on later ones.
await flights.head(0).sinkDelta(lake, { mode: 'ignore', partitionBy: 'month' })

// The table is its own record of progress, so a failed run leaves nothing to repair.
const latest = (await scanDelta<Flight>(lake).select(col('updated_at').max()).collect()).item()
const changed = latest ? flights.filter(col('updated_at').gte(new Date(latest.getTime() - OVERLAP_MS))) : flights

const { inserted, updated, deleted } = await changed.sinkDelta(lake, {
  mode: 'merge',
  on: 'id',
  sequenceBy: 'updated_at',
  deleteWhen: col('status').eq('cancelled'),
})
console.log(`Inserted ${inserted}, updated ${updated}, deleted ${deleted}.`)
