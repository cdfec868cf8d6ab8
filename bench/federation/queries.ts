import { col, concat, type LazyFrame, lazyFrame, len } from 'downdraft'
import pl from 'nodejs-polars'
import { type TABLES, TIERS, WATCHED } from './data.js'

export type Frames = Record<(typeof TABLES)[number], LazyFrame>
export type Row = Record<string, unknown>

/** Runs SQL through `pg`. `archive` and `products` are behind the second connection. */
export interface Driver {
  main(text: string, params?: unknown[]): Promise<Row[]>
  other(text: string, params?: unknown[]): Promise<Row[]>
}

export interface Question {
  readonly name: string
  ours(frames: Frames): LazyFrame
  /** The least work by hand: all that SQL can do runs on the server. */
  sql(driver: Driver): Promise<Row[]>
  /** Filters and columns go to the server, and Polars does the rest. */
  polars(driver: Driver): Promise<pl.DataFrame>
}

/** By way of typed columns, which Polars takes far faster than records. */
async function fetched(rows: Promise<Row[]>): Promise<pl.DataFrame> {
  const all = await rows
  const series = Object.entries(all[0]!).map(([name, first]) => {
    if (typeof first === 'string')
      return pl.Series(
        name,
        all.map((row) => row[name]),
        pl.Utf8,
      )
    const values = new Float64Array(all.length)
    for (let i = 0; i < all.length; i++) values[i] = Number(all[i]![name])
    return pl.Series(name, values)
  })
  return pl.DataFrame(series)
}

/** Adds up `total` for each value of a key. */
function totalsBy(key: string, rows: readonly Row[], keyOf: (row: Row) => unknown): Row[] {
  const totals = new Map<unknown, number>()
  for (const row of rows) totals.set(keyOf(row), (totals.get(keyOf(row)) ?? 0) + Number(row.total))
  return Array.from(totals, ([value, total]) => ({ [key]: value, total }))
}

const total = col('amount').sum().alias('total')
const polarsTotal = pl.col('amount').sum().alias('total')
const MARCH = [new Date('2024-03-01Z'), new Date('2024-04-01Z')] as const
const DAY_MS = 86_400_000
const watched = lazyFrame({ customer: Int32Array.from(WATCHED), tier: TIERS })
const polarsWatched = pl.DataFrame([pl.Series('customer', Float64Array.from(WATCHED)), pl.Series('tier', TIERS)])

export const QUESTIONS: readonly Question[] = [
  {
    name: 'count and total',
    ours: ({ orders }) => orders.select(len().alias('n'), total),
    sql: ({ main }) => main('select count(*) as n, sum(amount) as total from orders'),
    polars: async ({ main }) =>
      (await fetched(main('select amount from orders'))).select(pl.len().alias('n'), polarsTotal),
  },
  {
    name: 'total and mean by channel',
    ours: ({ orders }) => orders.groupBy('channel').agg(total, col('quantity').mean().alias('mean')),
    sql: ({ main }) =>
      main('select channel, sum(amount) as total, avg(quantity)::float8 as mean from orders group by 1'),
    polars: async ({ main }) =>
      (await fetched(main('select channel, amount, quantity from orders')))
        .groupBy('channel')
        .agg(polarsTotal, pl.col('quantity').mean().alias('mean')),
  },
  {
    name: 'ten largest orders',
    ours: ({ orders }) => orders.sort('amount', { descending: true }).head(10).select('id', 'amount'),
    sql: ({ main }) => main('select id, amount from orders order by amount desc limit 10'),
    polars: async ({ main }) =>
      (await fetched(main('select id, amount from orders'))).lazy().sort('amount', true).head(10).collect(),
  },
  {
    name: 'twenty latest orders',
    ours: ({ orders }) => orders.sort('at', { descending: true }).head(20).select('id', 'amount'),
    sql: ({ main }) => main('select id, amount from orders order by at desc limit 20'),
    polars: async ({ main }) =>
      (await fetched(main('select id, amount, at from orders'))).lazy().sort('at', true).head(20).drop('at').collect(),
  },
  {
    name: 'daily totals of one month',
    ours: ({ orders }) =>
      orders
        .filter(col('at').gte(MARCH[0]).and(col('at').lt(MARCH[1])))
        .groupBy(col('at').dt.truncate('1d').alias('day'))
        .agg(total),
    sql: ({ main }) =>
      main(
        `select date_bin('1 day', at, timestamptz 'epoch') as day, sum(amount) as total
         from orders where at >= $1 and at < $2 group by 1`,
        [...MARCH],
      ),
    polars: async ({ main }) =>
      (await fetched(main('select at, amount from orders where at >= $1 and at < $2', [...MARCH])))
        .withColumns(pl.col('at').div(DAY_MS).floor().mul(DAY_MS).alias('day'))
        .groupBy('day')
        .agg(polarsTotal),
  },
  {
    name: 'distinct customers',
    ours: ({ orders }) => orders.select(col('customer').nUnique().alias('n')),
    sql: ({ main }) => main('select count(*) as n from (select distinct customer from orders) as d'),
    polars: async ({ main }) =>
      (await fetched(main('select customer from orders'))).select(pl.col('customer').nUnique().alias('n')),
  },
  {
    name: 'join within one source, total by country',
    ours: ({ orders, customers }) => orders.join(customers, { on: 'customer' }).groupBy('country').agg(total),
    sql: ({ main }) =>
      main('select country, sum(amount) as total from orders join customers using (customer) group by 1'),
    polars: async ({ main }) =>
      (await fetched(main('select customer, amount from orders')))
        .join(await fetched(main('select customer, country from customers')), { on: 'customer' })
        .groupBy('country')
        .agg(polarsTotal),
  },
  {
    name: 'orders of 100 customers held in memory',
    ours: ({ orders }) => watched.join(orders, { on: 'customer' }).select('id', 'tier', 'amount'),
    async sql({ main }) {
      const tiers = new Map<unknown, string>(WATCHED.map((customer, i) => [customer, TIERS[i]!]))
      const rows = await main('select id, customer, amount from orders where customer = any($1)', [WATCHED])
      return rows.map(({ id, customer, amount }) => ({ id, tier: tiers.get(customer), amount }))
    },
    // Its `filtered_join` sends the keys as a filter.
    polars: async ({ main }) =>
      (await fetched(main('select id, customer, amount from orders where customer = any($1)', [WATCHED])))
        .join(polarsWatched, { on: 'customer' })
        .select('id', 'tier', 'amount'),
  },
  {
    name: 'join across sources, total by category',
    ours: ({ orders, products }) => orders.join(products, { on: 'product' }).groupBy('category').agg(total),
    async sql({ main, other }) {
      const [totals, products] = await Promise.all([
        main('select product, sum(amount) as total from orders group by 1'),
        other('select product, category from products'),
      ])
      const categories = new Map(products.map((row) => [row.product, row.category]))
      return totalsBy('category', totals, (row) => categories.get(row.product))
    },
    async polars({ main, other }) {
      const [orders, products] = await Promise.all([
        fetched(main('select product, amount from orders')),
        fetched(other('select product, category from products')),
      ])
      return orders.join(products, { on: 'product' }).groupBy('category').agg(polarsTotal)
    },
  },
  {
    name: 'concat of two sources, total by channel',
    ours: ({ orders, archive }) => concat([orders, archive]).groupBy('channel').agg(total),
    async sql({ main, other }) {
      const totalsOf = (table: string) => `select channel, sum(amount) as total from ${table} group by 1`
      const parts = await Promise.all([main(totalsOf('orders')), other(totalsOf('archive'))])
      return totalsBy('channel', parts.flat(), (row) => row.channel)
    },
    async polars({ main, other }) {
      const parts = await Promise.all([
        fetched(main('select channel, amount from orders')),
        fetched(other('select channel, amount from archive')),
      ])
      return pl.concat(parts).groupBy('channel').agg(polarsTotal)
    },
  },
  {
    name: 'ten largest orders with a category from another source',
    ours: ({ orders, products }) =>
      orders
        .join(products, { on: 'product', how: 'left' })
        .sort('amount', { descending: true })
        .head(10)
        .select('amount', 'category'),
    async sql({ main, other }) {
      const top = await main('select product, amount from orders order by amount desc limit 10')
      const products = await other('select * from products where product = any($1)', [top.map((row) => row.product)])
      const categories = new Map(products.map((row) => [row.product, row.category]))
      return top.map(({ product, amount }) => ({ amount, category: categories.get(product) }))
    },
    async polars({ main, other }) {
      const [orders, products] = await Promise.all([
        fetched(main('select product, amount from orders')),
        fetched(other('select product, category from products')),
      ])
      const joined = orders.lazy().join(products.lazy(), { on: 'product', how: 'left' })
      return joined.sort('amount', true).head(10).select('amount', 'category').collect()
    },
  },
]
