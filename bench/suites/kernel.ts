// Five comparisons and a sum of products over rows in memory, a tenth of each column null.
import { DOUBLE, DuckDBDataChunk, INTEGER } from '@duckdb/node-api'
import { Float64, Int32, makeData, makeVector, Table } from 'apache-arrow'
import { col, fromArrow } from 'downdraft'
import { openDuckdb } from '../../test/support/duckdb.js'
import { type Case, seededRandom } from '../harness.js'

const ROWS = 10_000_000
const NULL_SHARE = 0.1
const CHUNK_ROWS = 2048

const random = seededRandom(6)
const below = (limit: number) => Math.floor(random() * limit)

function column(type: Int32 | Float64, next: () => number) {
  const data = new type.ArrayType(ROWS)
  const nullBitmap = new Uint8Array(Math.ceil(ROWS / 8))
  for (let row = 0; row < ROWS; row++) {
    data[row] = next()
    if (random() >= NULL_SHARE) nullBitmap[row >> 3]! |= 1 << (row & 7)
  }
  return makeVector(makeData({ type, length: ROWS, data, nullBitmap }))
}

async function load(duckdb: Awaited<ReturnType<typeof openDuckdb>>, table: Table): Promise<void> {
  await duckdb.connection.run('create table items (day integer, quantity integer, discount double, price double)')
  const appender = await duckdb.connection.createAppender('items')
  for (let start = 0; start < ROWS; start += CHUNK_ROWS) {
    const rows = table.slice(start, start + CHUNK_ROWS)
    const chunk = DuckDBDataChunk.create([INTEGER, INTEGER, DOUBLE, DOUBLE], rows.numRows)
    chunk.setColumns(rows.schema.fields.map(({ name }) => [...rows.getChild(name)!]))
    appender.appendDataChunk(chunk)
  }
  appender.closeSync()
}

export default async function* kernel(): AsyncIterable<Case> {
  const table = new Table({
    day: column(new Int32(), () => below(2526)),
    quantity: column(new Int32(), () => 1 + below(50)),
    discount: column(new Float64(), () => below(11) / 100),
    price: column(new Float64(), () => (90_000 + below(10_000_000)) / 100),
  })
  const items = fromArrow(table)
  const duckdb = await openDuckdb(1)
  try {
    await load(duckdb, table)
    const sql = `select sum(price * discount) from items
      where day >= 730 and day < 1095 and discount >= 0.05 and discount <= 0.07 and quantity < 24`
    yield {
      name: 'five comparisons and a sum of products, 10 M rows',
      threads: 1,
      runs: 15,
      ours: {
        async run() {
          const revenue = items
            .filter(
              col('day').gte(730),
              col('day').lt(1095),
              col('discount').gte(0.05),
              col('discount').lte(0.07),
              col('quantity').lt(24),
            )
            .select(col('price').mul(col('discount')).sum())
          return (await revenue.collect({ threads: 1 })).item()
        },
      },
      peers: [{ name: 'DuckDB', target: 2, run: async () => (await duckdb.rows(sql))[0]![0] }],
    }
  } finally {
    duckdb.close()
  }
}
