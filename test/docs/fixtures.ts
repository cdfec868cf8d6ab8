// The names that a block in the docs may use without defining them.
import { col, date, lazyFrame, when } from 'downdraft'
import { Kysely, PostgresDialect } from 'kysely'
import pg from 'pg'
import { afterAll } from 'vitest'
import { postgresSchema } from '../support/postgres.js'

export const postgres = await postgresSchema()
export const { url, url: shopUrl, url: catalogUrl } = postgres
export const pool = new pg.Pool({ connectionString: url })
export const db = new Kysely<{ trades: { id: number; price: string } }>({ dialect: new PostgresDialect({ pool }) })
afterAll(() => pool.end())

const days = ['2024-06-10', '2025-01-06', '2025-01-06', '2025-06-02']
const day = days.map((text) => date(text))
const at = days.map((text, minute) => new Date(`${text}T09:3${minute}:00Z`))

export const trades = lazyFrame({
  id: [1, 2, 101, 102],
  symbol: ['XOM', 'XOM', 'AAPL', 'SHEL'],
  venue: ['xnys', 'xnys', 'xnas', 'xlon'],
  side: ['buy', 'sell', 'buy', 'buy'],
  price: [110.5, 107.25, 245.5, 66.75],
  size: [100, 200, 50, 300],
  day,
  at,
  time: at,
})
export const frame = trades
export const monday = trades.filter(col('day').eq(date('2025-01-06')))
export const changes = lazyFrame({ id: [1, 1, 2], lsn: [7, 8, 9], op: ['c', 'u', 'd'] })
export const readings = lazyFrame({ site: ['a', 'a', 'b', 'a'], at, value: [1.5, 2, 3, 4] })
export const events = lazyFrame({ day, value: [10, 20, 30, 40] })
export const sales = lazyFrame({ shop: ['a', 'a', 'b'], quarter: ['Q1', 'Q2', 'Q1'], amount: [5, 6, 7] })
export const logs = lazyFrame([{ host: 'web-1', port: 443, path: '/api/orders', body: '{"order":{"total":9.5}}' }])
export const deploys = lazyFrame({ began: at.slice(0, 1), ended: at.slice(1, 2) })
export const oldEurope = lazyFrame({ amount: [1, 2] })
export const newAmerica = lazyFrame({ amount: [3] })

export const prices = lazyFrame({ tradeDay: day, close: [1.5, 2, 3, 4] })
export const rates = lazyFrame({ day, code: ['DE', 'US', 'FR', 'US'], rate: [0.5, 1, 2, 3] })
export const buildReport = (left: typeof prices, right: typeof rates) =>
  right
    .join(left, { leftOn: 'day', rightOn: 'tradeDay' })
    .withColumns(when(col('code').eq('US')).then('usa').otherwise('europe').alias('region'))
