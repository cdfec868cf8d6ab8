// An analyst's question: which of a state's airports had the latest departures in spring? The airports are in
// PostgreSQL, and three million flights in a Parquet file.
//
//   late-airports.ts POSTGRES_URL FLIGHTS_PARQUET STATE
import { col, date, len, scanDb, scanParquet } from 'downdraft'

interface Airport {
  iata: string
  city: string
  state: string
}

interface Flight {
  date: Date
  origin: string
  delay: number
}

const [url, flightsFile, state] = process.argv.slice(2)
if (!url || !flightsFile || !state) throw new Error('Pass a PostgreSQL URL, the Parquet file of flights and a state.')

const airports = scanDb<Airport>({ table: 'airports' }, url).filter(col('state').eq(state))

const ranking = scanParquet<Flight>(flightsFile)
  .filter(col('date').isBetween(date('2001-03-01'), date('2001-06-01'), { closed: 'left' }))
  .join(airports, { leftOn: 'origin', rightOn: 'iata' })
  .groupBy('origin', 'city')
  .agg(
    len().alias('flights'),
    col('delay').gt(15).mean().mul(100).round(1).alias('percentLate'),
    col('delay').median().alias('medianDelay'),
  )
  .filter(col('flights').gte(1000))
  .sort(['percentLate', 'origin'], { descending: [true, false] })
  .head(5)

// A profile has the result, and prints as the plan with the SQL that was sent and the rows at each step.
const profile = await ranking.profile()
console.log(profile)
console.log(profile.frame)

for (const { city, origin, flights, percentLate, medianDelay } of profile.frame.toRows()) {
  console.log(`${city} (${origin}): ${percentLate?.toFixed(1)}% of ${flights} flights late, median ${medianDelay} min`)
}
