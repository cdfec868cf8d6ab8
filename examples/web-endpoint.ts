// A web endpoint that runs a typed query for each request: GET /routes?origin=SFO&since=2001-03-01 gives the busiest
// routes from an airport. PostgreSQL does the whole query, with the request's values as parameters.
//
//   web-endpoint.ts POSTGRES_URL [PORT]
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { col, DowndraftError, date, len, scanDb } from 'downdraft'

interface Flight {
  departure: Date
  origin: string
  destination: string
  delay: number
}

interface Route {
  destination: string
  city: string
  flights: number
  meanDelay: number | null
}

const [url, port = '8080'] = process.argv.slice(2)
if (!url) throw new Error('Pass a PostgreSQL URL.')

// A frame reads nothing and never changes, so all requests share these two, and one pool of connections.
const flights = scanDb<Flight>({ table: 'flights' }, url)
const airports = scanDb<{ iata: string; city: string }>({ table: 'airports' }, url)

async function busiestRoutes(origin: string, since: string | null, signal: AbortSignal): Promise<Route[]> {
  const routes = await flights
    .filter(col('origin').eq(origin), since === null ? undefined : col('departure').gte(date(since)))
    .join(airports, { leftOn: 'destination', rightOn: 'iata' })
    .groupBy('destination', 'city')
    .agg(len().alias('flights'), col('delay').mean().alias('meanDelay'))
    .sort(['flights', 'destination'], { descending: [true, false] })
    .head(5)
    .collect({ signal })
  return routes.toRows()
}

const server = createServer(async (request, response) => {
  const send = (status: number, body: unknown) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))

  const target = URL.parse(request.url ?? '', 'http://localhost')
  if (target?.pathname !== '/routes') return send(404, { error: 'Try /routes?origin=SFO.' })
  const origin = target.searchParams.get('origin')
  if (!origin) return send(400, { error: 'Name an airport, as in ?origin=SFO.' })

  // A client that leaves cancels its query on the server.
  const left = new AbortController()
  response.on('close', () => left.abort())
  try {
    send(200, await busiestRoutes(origin, target.searchParams.get('since'), left.signal))
  } catch (error) {
    if (left.signal.aborted) return
    if (error instanceof DowndraftError && error.code === 'INVALID_VALUE') return send(400, { error: error.message })
    console.error(error)
    send(error instanceof DowndraftError && error.retryable ? 503 : 500, { error: 'The query failed.' })
  }
})

server.listen(Number(port), '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/routes?origin=SFO`)
})
