// A shop in two sources: orders and customers in one, and older orders and products in the other.

export const ROWS = Number(process.env.FEDERATION_ROWS ?? 5_000_000)
const CUSTOMERS = Math.ceil(ROWS / 50)
const PRODUCTS = 2000
export const SCHEMA = `downdraft_bench_${process.pid}`

/** Orders spread evenly over a year, in the order of their ids. */
const orders = (rows: number, year: number) => `select
  i::int8 as id,
  timestamptz '${year}-01-01Z' + (i - 1) * (interval '365 days' / ${rows}) as at,
  (abs(hashint8(i)::int8) % ${CUSTOMERS})::int4 as customer,
  (abs(hashint8(-i)::int8) % ${PRODUCTS})::int4 as product,
  (1 + i % 9)::int4 as quantity,
  (i::int8 * 7919 % 10000019) / 100::float8 as amount,
  (array['web', 'shop', 'phone', 'app', 'partner'])[1 + i / 7 % 5] as channel
  from generate_series(1, ${rows}) i`

export const SETUP = `
  create schema ${SCHEMA};
  set search_path = ${SCHEMA};
  create unlogged table orders as ${orders(ROWS, 2024)};
  create unlogged table archive as ${orders(Math.ceil(ROWS / 5), 2023)};
  create unlogged table customers as
    select i as customer, 'country ' || i % 40 as country from generate_series(0, ${CUSTOMERS - 1}) i;
  create unlogged table products as
    select i as product, 'category ' || i % 25 as category from generate_series(0, ${PRODUCTS - 1}) i;
  alter table orders add primary key (id);
  alter table customers add primary key (customer);
  create index on orders (at);
  create index on orders (customer)`

export const TABLES = ['orders', 'archive', 'customers', 'products'] as const

/** A list that the program holds in memory. */
export const WATCHED = Array.from({ length: 100 }, (_, i) => Math.floor((i * CUSTOMERS) / 100))
export const TIERS = WATCHED.map((_, i) => `tier ${i % 3}`)
