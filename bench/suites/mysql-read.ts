import { closeConnections, col, scanDb } from 'downdraft'
import mysql from 'mysql2/promise'
import { startMysql } from '../../test/support/servers/mysql.js'
import type { Suite } from '../harness.js'
import { totals } from '../trade-totals.js'

const ROWS = 1_000_000
const LOOKUPS = 1000
const TABLE = `downdraft_bench_${process.pid}`

const SETUP = `
  create table ${TABLE} (id bigint primary key, size int, ratio double, price decimal(12, 2), buy boolean,
    at datetime(6), symbol varchar(8), note varchar(32));
  insert into ${TABLE}
  with recursive thousand(n) as (select 0 union all select n + 1 from thousand where n < 999)
  select i, i * 7919 % 1000, case when i % 10 <> 0 then i % 99991 / 8e0 end, i * 31 % 1000000 / 100, i % 3 = 0,
    timestamp '2024-01-01 00:00:00' + interval i second, concat('S', i % 500), left(md5(i), 8 + i % 17)
  from (select 1000 * a.n + b.n + 1 as i from thousand a, thousand b) numbers where i <= ${ROWS} order by i`

async function lookUp(one: (id: number) => Promise<unknown>): Promise<unknown[]> {
  const notes = []
  for (let i = 1; i <= LOOKUPS; i++) notes.push(await one(i * 997))
  return notes
}

const suite: Suite = async function* () {
  const server = await startMysql()
  if (!server) throw new Error('Install MariaDB (apt-get install mariadb-server) or set DOWNDRAFT_MYSQL_URL.')
  const connection = await mysql.createConnection({ uri: server.url, multipleStatements: true, timezone: 'Z' })
  const rowsOf = async (sql: string, ...params: number[]) =>
    (await connection.execute(sql, params))[0] as Record<string, unknown>[]
  try {
    await connection.query(SETUP)
    const trades = scanDb({ table: TABLE }, server.url)
    yield {
      name: '1 M rows of 8 mixed columns to Arrow',
      threads: 1,
      runs: 3,
      ours: {
        run: async () => (await trades.collect({ threads: 1 })).toArrow(),
        answer: (table) => totals(table as Iterable<Record<string, unknown>>, (price) => Number(String(price))),
      },
      peers: [
        {
          name: 'mysql2 rows',
          target: 1,
          run: () => rowsOf(`select * from ${TABLE}`),
          answer: (rows) => totals(rows as Record<string, unknown>[], (price) => Math.round(100 * Number(price))),
        },
      ],
    }
    yield {
      name: `${LOOKUPS} lookups by primary key`,
      threads: 1,
      runs: 3,
      ours: { run: () => lookUp(async (id) => (await trades.filter(col('id').eq(id)).collect()).toRows()[0]!.note) },
      peers: [
        {
          name: 'mysql2 rows, one at a time',
          run: () => lookUp(async (id) => (await rowsOf(`select * from ${TABLE} where id = ?`, id))[0]!.note),
        },
      ],
    }
  } finally {
    await closeConnections()
    await connection.query(`drop table if exists ${TABLE}`)
    await connection.end()
    await server.stop()
  }
}

export default suite
