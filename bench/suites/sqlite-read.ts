import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { closeConnections, col, scanDb } from 'downdraft'
import type { Suite } from '../harness.js'

const ROWS = 1_000_000
const LOOKUPS = 1000

const SETUP = `
  create table trades (
    id integer primary key, size integer, ratio real, price real, buy boolean, day date, symbol text, note text
  );
  with recursive g(i) as (select 1 union all select i + 1 from g where i < ${ROWS})
  insert into trades select
    i, i * 7919 % 1000, case when i % 10 <> 0 then (i % 99991) / 7.0 end, i * 31 % 1000000 / 100.0, i % 3 = 0,
    date('2020-01-01', (i / 1000) || ' days'), 'S' || (i % 500), substr(hex(i * 2654435761), 1, 8 + i % 17)
  from g`

type Row = Record<string, unknown>

/** Folds every value of every row into totals. */
function totals(rows: unknown) {
  const sum = { rows: 0, id: 0, size: 0, ratio: 0, nulls: 0, price: 0, buy: 0, day: 0, text: 0 }
  for (const row of rows as Iterable<Row>) {
    sum.rows++
    for (const name of ['id', 'size', 'ratio', 'price', 'buy'] as const) sum[name] += Number(row[name])
    sum.nulls += Number(row.ratio === null)
    sum.day += new Date(row.day as string | number).getTime() / 86_400_000
    for (const character of `${row.symbol}${row.note}`) sum.text += character.charCodeAt(0)
  }
  return sum
}

async function lookUp(one: (id: number) => Promise<Row> | Row): Promise<unknown[]> {
  const notes = []
  for (let i = 1; i <= LOOKUPS; i++) notes.push((await one(i * 997)).note)
  return notes
}

const suite: Suite = async function* () {
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  const db = new Database(join(folder, 'trades.db'))
  try {
    db.exec(SETUP)
    const trades = scanDb({ table: 'trades' }, `sqlite:${db.name}`)
    yield {
      name: '1 M rows of 8 mixed columns to Arrow',
      threads: 1,
      runs: 3,
      ours: { run: async () => (await trades.collect({ threads: 1 })).toArrow(), answer: totals },
      peers: [
        { name: 'better-sqlite3 rows', target: 1, run: () => db.prepare('select * from trades').all(), answer: totals },
      ],
    }

    const byId = db.prepare<[number], Row>('select * from trades where id = ?')
    yield {
      name: `${LOOKUPS} lookups by primary key`,
      threads: 1,
      runs: 3,
      ours: { run: () => lookUp(async (id) => (await trades.filter(col('id').eq(id)).collect()).toRows()[0]!) },
      peers: [{ name: 'better-sqlite3 rows, one at a time', floor: true, run: () => lookUp((id) => byId.get(id)!) }],
    }
  } finally {
    await closeConnections()
    db.close()
    rmSync(folder, { recursive: true })
  }
}

export default suite
