// Runs the examples' three jobs in a user's project, and compares their answers with PostgreSQL's and DuckDB's.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { DuckDBInstance } from '@duckdb/node-api'
import { dataset } from '../../examples/sample-data.ts'
import { runSql } from '../../test/support/servers/postgres.ts'
import { run } from './project.mjs'

export const JOBS = ['late-airports', 'incremental-etl', 'web-endpoint']

const duckdb = await (await DuckDBInstance.create()).connect()
const askDuckdb = async (sql, ...params) => (await duckdb.runAndReadAll(sql, params)).getRowObjectsJS()

async function loadAirports(url) {
  const airports = await askDuckdb('select iata, city, state from read_csv($1)', dataset('airports.csv'))
  await runSql(
    url,
    'create table airports as select * from json_to_recordset($1) as airport(iata text, city text, state text)',
    [JSON.stringify(airports)],
  )
}

async function checkAnalysis(project, url) {
  const flights = dataset('flights-3m.parquet')
  const output = await run(project, [process.execPath, 'late-airports.js', url, flights, 'CA'])
  console.log(output)
  const expected = await askDuckdb(
    `select origin, city, count(*) as flights, round(avg((delay > 15)::int) * 100, 1) as late, median(delay) as median
     from read_parquet($1) join read_csv($2) on origin = iata
     where state = 'CA' and month(date) in (3, 4, 5)
     group by all having flights >= 1000 order by late desc, origin limit 5`,
    flights,
    dataset('airports.csv'),
  )
  assert.deepEqual(
    output.split('\n').slice(-5),
    expected.map(
      (r) => `${r.city} (${r.origin}): ${r.late.toFixed(1)}% of ${r.flights} flights late, median ${r.median} min`,
    ),
  )
}

async function checkEndpoint(project, url) {
  const stdio = ['ignore', 'pipe', 'inherit']
  const server = spawn(process.execPath, ['web-endpoint.js', url, '0'], { cwd: project, stdio })
  try {
    const { value: address } = await createInterface(server.stdout)[Symbol.asyncIterator]().next()
    const get = (query) => fetch(new URL(`/routes?${new URLSearchParams(query)}`, address))
    const checkRoutes = async (query) => {
      const expected = await runSql(
        url,
        `select destination, city, count(*)::int as flights, sum(delay)::float8 / count(*) as "meanDelay"
         from flights join airports on destination = iata where origin = $1 and departure >= $2
         group by 1, 2 order by flights desc, destination collate "C" limit 5`,
        [query.origin, query.since ?? '-infinity'],
      )
      const responses = await Promise.all(Array.from({ length: 20 }, () => get(query)))
      for (const response of responses) assert.deepEqual(await response.json(), expected)
      console.log(`GET /routes?${new URLSearchParams(query)}`, JSON.stringify(expected))
    }
    await checkRoutes({ origin: 'SFO' })
    await checkRoutes({ origin: 'HNL', since: '2001-03-01' })
    await checkRoutes({ origin: "O'Hare" })
    assert.equal((await get({ origin: 'SFO', since: 'yesterday' })).status, 400)
    assert.equal((await get({})).status, 400)
  } finally {
    server.kill()
  }
}

async function checkEtl(project, url) {
  const lake = join(project, 'lake')
  const sync = async (expected) => {
    const output = await run(project, [process.execPath, 'incremental-etl.js', url, dataset('airports.csv'), lake])
    console.log(output)
    assert.equal(output, expected)
  }
  await sync('Inserted 20000, updated 0, deleted 0.')
  // The first statement leaves one flight of the last run within the overlap. The new flight was committed late, with
  // a time before the last one seen, and leaves from an airport that the file lacks.
  await runSql(
    url,
    `update flights set updated_at = '2001-01-01Z' where id < 20000;
     update flights set status = 'cancelled', updated_at = '2001-04-02Z' where id <= 10;
     update flights set delay = delay + 30, updated_at = '2001-04-03Z' where id between 10001 and 10100;
     insert into flights select 20001, departure, '???', 'SFO', 0, 1, status, updated_at - interval '30 minutes'
     from flights where id = 20000`,
  )
  await sync('Inserted 1, updated 101, deleted 10.')
  // Only the overlap is read again.
  await sync('Inserted 0, updated 100, deleted 0.')

  const readLake = `
    const frame = require('downdraft').scanDelta('lake').select('id', 'delay', 'state', 'month').sort('id')
    frame.collect().then((rows) => require('node:fs').writeFileSync('lake.json', JSON.stringify(rows)))`
  await run(project, [process.execPath, '--eval', readLake])
  const expected = await runSql(
    url,
    `select id, delay, state, to_char(departure, 'YYYY-MM') as month
     from flights left join airports on origin = iata where status <> 'cancelled' order by id`,
  )
  assert.deepEqual(JSON.parse(readFileSync(join(project, 'lake.json'))), expected)
}

export async function checkExamples(project, url) {
  await loadAirports(url)
  for (const check of [checkAnalysis, checkEndpoint, checkEtl]) await check(project, url)
}
