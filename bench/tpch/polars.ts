// The 22 queries for nodejs-polars. It joins in the order written, so the most selective tables come first.
import pl from 'nodejs-polars'
import { importantShare, type Tables } from './schema.js'

export type PolarsQuery = (tables: Tables<pl.LazyDataFrame>, scale: number) => pl.LazyDataFrame

const { col, lit, when } = pl
const on = (leftOn: string | string[], rightOn: string | string[]) => ({ leftOn, rightOn })
const is = (column: string, text: string) => col(column).eq(lit(text))
const date = (text: string) =>
  lit(Date.parse(text) / 86_400_000)
    .cast(pl.Int32)
    .cast(pl.Date)
const all = (...conditions: pl.Expr[]) => conditions.reduce((left, right) => left.and(right))
const during = (column: string, from: string, before: string) =>
  all(col(column).gtEq(date(from)), col(column).lt(date(before)))
const between = (column: string, low: number, high: number) => all(col(column).gtEq(low), col(column).ltEq(high))
// A JS number is a float to Polars, and would turn the decimals beside it into floats.
const whole = (value: number) => lit(value).cast(pl.Int32)
// The binding takes one direction for all sort keys, so descending keys are negated.
const sorted = (by: string[], ...descending: string[]) =>
  by.map((name) => (descending.includes(name) ? whole(0).sub(col(name)).alias(name) : col(name)))
const discounted = col('l_extendedprice').mul(whole(1).sub(col('l_discount')))
const revenue = discounted.sum().alias('revenue')
const shareOf = (condition: pl.Expr) =>
  when(condition).then(discounted).otherwise(whole(0)).sum().cast(pl.Float64).div(discounted.sum().cast(pl.Float64))
const isLate = col('l_receiptdate').gt(col('l_commitdate'))

export const POLARS_QUERIES: Readonly<Record<string, PolarsQuery>> = {
  Q1: ({ lineitem }) =>
    lineitem
      .filter(col('l_shipdate').ltEq(date('1998-09-02')))
      .groupBy(['l_returnflag', 'l_linestatus'], false)
      .agg(
        col('l_quantity').sum().alias('sum_qty'),
        col('l_extendedprice').sum().alias('sum_base_price'),
        discounted.sum().alias('sum_disc_price'),
        discounted
          .mul(col('l_tax').add(whole(1)))
          .sum()
          .alias('sum_charge'),
        col('l_quantity').mean().alias('avg_qty'),
        col('l_extendedprice').mean().alias('avg_price'),
        col('l_discount').mean().alias('avg_disc'),
        pl.len().alias('count_order'),
      )
      .sort(sorted(['l_returnflag', 'l_linestatus'])),

  Q2: ({ part, supplier, partsupp, nation, region }) =>
    part
      .filter(all(col('p_size').eq(whole(15)), col('p_type').str.endsWith('BRASS')))
      .join(partsupp, on('p_partkey', 'ps_partkey'))
      .join(supplier, on('ps_suppkey', 's_suppkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .join(region.filter(is('r_name', 'EUROPE')), on('n_regionkey', 'r_regionkey'))
      .filter(col('ps_supplycost').eq(col('ps_supplycost').min().over('p_partkey')))
      .select('s_acctbal', 's_name', 'n_name', 'p_partkey', 'p_mfgr', 's_address', 's_phone', 's_comment')
      .sort(sorted(['s_acctbal', 'n_name', 's_name', 'p_partkey'], 's_acctbal'))
      .head(100),

  Q3: ({ customer, orders, lineitem }) =>
    customer
      .filter(is('c_mktsegment', 'BUILDING'))
      .join(orders.filter(col('o_orderdate').lt(date('1995-03-15'))), on('c_custkey', 'o_custkey'))
      .join(lineitem.filter(col('l_shipdate').gt(date('1995-03-15'))), on('o_orderkey', 'l_orderkey'))
      .groupBy(['o_orderkey', 'o_orderdate', 'o_shippriority'], false)
      .agg(revenue)
      .select('o_orderkey', 'revenue', 'o_orderdate', 'o_shippriority')
      .sort(sorted(['revenue', 'o_orderdate'], 'revenue'))
      .head(10),

  Q4: ({ orders, lineitem }) =>
    orders
      .filter(during('o_orderdate', '1993-07-01', '1993-10-01'))
      .join(lineitem.filter(isLate), on('o_orderkey', 'l_orderkey'))
      .unique(['o_orderkey'])
      .groupBy('o_orderpriority', false)
      .agg(pl.len())
      .sort('o_orderpriority'),

  Q5: ({ customer, orders, lineitem, supplier, nation, region }) =>
    region
      .filter(is('r_name', 'ASIA'))
      .join(nation, on('r_regionkey', 'n_regionkey'))
      .join(customer, on('n_nationkey', 'c_nationkey'))
      .join(orders.filter(during('o_orderdate', '1994-01-01', '1995-01-01')), on('c_custkey', 'o_custkey'))
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .join(supplier, on(['l_suppkey', 'n_nationkey'], ['s_suppkey', 's_nationkey']))
      .groupBy('n_name', false)
      .agg(revenue)
      .sort('revenue', true),

  Q6: ({ lineitem }) =>
    lineitem
      .filter(
        all(
          during('l_shipdate', '1994-01-01', '1995-01-01'),
          between('l_discount', 0.05, 0.07),
          col('l_quantity').lt(whole(24)),
        ),
      )
      .select(col('l_extendedprice').mul(col('l_discount')).sum()),

  Q7: ({ supplier, lineitem, orders, customer, nation }) => {
    const nations = (name: string) =>
      nation.filter(col('n_name').isIn(['FRANCE', 'GERMANY'])).select('n_nationkey', col('n_name').alias(name))
    return supplier
      .join(nations('supp_nation'), on('s_nationkey', 'n_nationkey'))
      .join(lineitem.filter(during('l_shipdate', '1995-01-01', '1997-01-01')), on('s_suppkey', 'l_suppkey'))
      .join(
        customer
          .join(nations('cust_nation'), on('c_nationkey', 'n_nationkey'))
          .join(orders, on('c_custkey', 'o_custkey')),
        on('l_orderkey', 'o_orderkey'),
      )
      .filter(col('supp_nation').neq(col('cust_nation')))
      .withColumns(col('l_shipdate').date.year().alias('l_year'))
      .groupBy(['supp_nation', 'cust_nation', 'l_year'], false)
      .agg(revenue)
      .sort(sorted(['supp_nation', 'cust_nation', 'l_year']))
  },

  Q8: ({ part, supplier, lineitem, orders, customer, nation, region }) =>
    part
      .filter(is('p_type', 'ECONOMY ANODIZED STEEL'))
      .join(lineitem, on('p_partkey', 'l_partkey'))
      .join(orders.filter(during('o_orderdate', '1995-01-01', '1997-01-01')), on('l_orderkey', 'o_orderkey'))
      .join(customer, on('o_custkey', 'c_custkey'))
      .join(nation.select('n_nationkey', 'n_regionkey'), on('c_nationkey', 'n_nationkey'))
      .join(region.filter(is('r_name', 'AMERICA')), on('n_regionkey', 'r_regionkey'))
      .join(supplier, on('l_suppkey', 's_suppkey'))
      .join(nation.select('n_nationkey', 'n_name'), on('s_nationkey', 'n_nationkey'))
      .withColumns(col('o_orderdate').date.year().alias('o_year'))
      .groupBy('o_year', false)
      .agg(shareOf(is('n_name', 'BRAZIL')).alias('mkt_share'))
      .sort('o_year'),

  Q9: ({ part, supplier, lineitem, partsupp, orders, nation }) =>
    part
      .filter(col('p_name').str.contains('green', true))
      .join(partsupp, on('p_partkey', 'ps_partkey'))
      .join(supplier, on('ps_suppkey', 's_suppkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .join(lineitem, on(['p_partkey', 'ps_suppkey'], ['l_partkey', 'l_suppkey']))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .withColumns(col('o_orderdate').date.year().alias('o_year'))
      .groupBy(['n_name', 'o_year'], false)
      .agg(discounted.sub(col('ps_supplycost').mul(col('l_quantity'))).sum())
      .sort(sorted(['n_name', 'o_year'], 'o_year')),

  Q10: ({ customer, orders, lineitem, nation }) =>
    orders
      .filter(during('o_orderdate', '1993-10-01', '1994-01-01'))
      .join(lineitem.filter(is('l_returnflag', 'R')), on('o_orderkey', 'l_orderkey'))
      .join(customer, on('o_custkey', 'c_custkey'))
      .join(nation, on('c_nationkey', 'n_nationkey'))
      .groupBy(['o_custkey', 'c_name', 'c_acctbal', 'c_phone', 'n_name', 'c_address', 'c_comment'], false)
      .agg(revenue)
      .select('o_custkey', 'c_name', 'revenue', 'c_acctbal', 'n_name', 'c_address', 'c_phone', 'c_comment')
      .sort('revenue', true)
      .head(20),

  Q11: ({ partsupp, supplier, nation }, scale) =>
    nation
      .filter(is('n_name', 'GERMANY'))
      .join(supplier, on('n_nationkey', 's_nationkey'))
      .join(partsupp, on('s_suppkey', 'ps_suppkey'))
      .groupBy('ps_partkey', false)
      .agg(col('ps_supplycost').mul(col('ps_availqty')).sum().alias('value'))
      .filter(col('value').gt(col('value').sum().cast(pl.Float64).mul(importantShare(scale))))
      .sort(sorted(['value', 'ps_partkey'], 'value')),

  Q12: ({ orders, lineitem }) => {
    const isHigh = col('o_orderpriority').isIn(['1-URGENT', '2-HIGH'])
    return lineitem
      .filter(
        all(
          col('l_shipmode').isIn(['MAIL', 'SHIP']),
          isLate,
          col('l_shipdate').lt(col('l_commitdate')),
          during('l_receiptdate', '1994-01-01', '1995-01-01'),
        ),
      )
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .groupBy('l_shipmode', false)
      .agg(isHigh.sum().alias('high_line_count'), isHigh.not().sum().alias('low_line_count'))
      .sort('l_shipmode')
  },

  Q13: ({ customer, orders }) =>
    customer
      .join(orders.filter(col('o_comment').str.contains('special.*requests').not()), {
        ...on('c_custkey', 'o_custkey'),
        how: 'left',
      })
      .groupBy('c_custkey', false)
      .agg(col('o_orderkey').count().alias('c_count'))
      .groupBy('c_count', false)
      .agg(pl.len().alias('custdist'))
      .sort(sorted(['custdist', 'c_count'], 'custdist', 'c_count')),

  Q14: ({ lineitem, part }) =>
    lineitem
      .filter(during('l_shipdate', '1995-09-01', '1995-10-01'))
      .join(part, on('l_partkey', 'p_partkey'))
      .select(shareOf(col('p_type').str.startsWith('PROMO')).mul(100)),

  Q15: ({ supplier, lineitem }) =>
    lineitem
      .filter(during('l_shipdate', '1996-01-01', '1996-04-01'))
      .groupBy('l_suppkey', false)
      .agg(revenue)
      .filter(col('revenue').eq(col('revenue').max()))
      .join(supplier, on('l_suppkey', 's_suppkey'))
      .select('l_suppkey', 's_name', 's_address', 's_phone', 'revenue')
      .sort('l_suppkey'),

  Q16: ({ partsupp, part, supplier }) =>
    part
      .filter(
        all(
          is('p_brand', 'Brand#45').not(),
          col('p_type').str.startsWith('MEDIUM POLISHED').not(),
          col('p_size').isIn(lit(pl.Series('', [49, 14, 23, 45, 19, 3, 36, 9], pl.Int32))),
        ),
      )
      .join(partsupp, on('p_partkey', 'ps_partkey'))
      .join(supplier.filter(col('s_comment').str.contains('Customer.*Complaints')), {
        ...on('ps_suppkey', 's_suppkey'),
        how: 'anti',
      })
      .groupBy(['p_brand', 'p_type', 'p_size'], false)
      .agg(col('ps_suppkey').nUnique().alias('supplier_cnt'))
      .sort(sorted(['supplier_cnt', 'p_brand', 'p_type', 'p_size'], 'supplier_cnt')),

  Q17: ({ lineitem, part }) =>
    part
      .filter(all(is('p_brand', 'Brand#23'), is('p_container', 'MED BOX')))
      .join(lineitem, on('p_partkey', 'l_partkey'))
      .filter(col('l_quantity').lt(col('l_quantity').mean().over('p_partkey').mul(0.2)))
      .select(col('l_extendedprice').sum().cast(pl.Float64).div(7)),

  Q18: ({ customer, orders, lineitem }) =>
    lineitem
      .groupBy('l_orderkey', false)
      .agg(col('l_quantity').sum())
      .filter(col('l_quantity').gt(whole(300)))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .join(customer, on('o_custkey', 'c_custkey'))
      .select('c_name', 'o_custkey', 'l_orderkey', 'o_orderdate', 'o_totalprice', 'l_quantity')
      .sort(sorted(['o_totalprice', 'o_orderdate'], 'o_totalprice'))
      .head(100),

  Q19: ({ lineitem, part }) => {
    const sale = (brand: string, containers: string[], quantity: number, size: number) =>
      all(
        is('p_brand', brand),
        col('p_container').isIn(containers),
        between('l_quantity', quantity, quantity + 10),
        between('p_size', 1, size),
      )
    return lineitem
      .filter(all(col('l_shipmode').isIn(['AIR', 'AIR REG']), is('l_shipinstruct', 'DELIVER IN PERSON')))
      .join(part, on('l_partkey', 'p_partkey'))
      .filter(
        sale('Brand#12', ['SM CASE', 'SM BOX', 'SM PACK', 'SM PKG'], 1, 5)
          .or(sale('Brand#23', ['MED BAG', 'MED BOX', 'MED PKG', 'MED PACK'], 10, 10))
          .or(sale('Brand#34', ['LG CASE', 'LG BOX', 'LG PACK', 'LG PKG'], 20, 15)),
      )
      .select(revenue)
  },

  Q20: ({ supplier, nation, partsupp, part, lineitem }) => {
    const excess = part
      .filter(col('p_name').str.startsWith('forest'))
      .join(lineitem.filter(during('l_shipdate', '1994-01-01', '1995-01-01')), on('p_partkey', 'l_partkey'))
      .groupBy(['p_partkey', 'l_suppkey'], false)
      .agg(col('l_quantity').sum())
      .join(partsupp, on(['p_partkey', 'l_suppkey'], ['ps_partkey', 'ps_suppkey']))
      .filter(col('ps_availqty').gt(col('l_quantity').mul(0.5)))
    return supplier
      .join(nation.filter(is('n_name', 'CANADA')), on('s_nationkey', 'n_nationkey'))
      .join(excess, { ...on('s_suppkey', 'l_suppkey'), how: 'semi' })
      .select('s_name', 's_address')
      .sort('s_name')
  },

  Q21: ({ supplier, lineitem, orders, nation }) =>
    nation
      .filter(is('n_name', 'SAUDI ARABIA'))
      .join(supplier, on('n_nationkey', 's_nationkey'))
      .join(lineitem.filter(isLate), on('s_suppkey', 'l_suppkey'))
      .join(orders.filter(is('o_orderstatus', 'F')), on('l_orderkey', 'o_orderkey'))
      .select('s_name', 's_suppkey', 'l_orderkey', 'l_linenumber')
      .join(lineitem.select('l_orderkey', 'l_suppkey', isLate.alias('late')), { on: 'l_orderkey' })
      .filter(col('l_suppkey').neq(col('s_suppkey')))
      .groupBy(['s_name', 'l_orderkey', 'l_linenumber'], false)
      .agg(col('late').max())
      .filter(col('late').not())
      .groupBy('s_name', false)
      .agg(pl.len().alias('numwait'))
      .sort(sorted(['numwait', 's_name'], 'numwait'))
      .head(100),

  Q22: ({ customer, orders }) =>
    customer
      .withColumns(col('c_phone').str.slice(0, 2).alias('cntrycode'))
      .filter(all(col('cntrycode').isIn(['13', '31', '23', '29', '30', '18', '17']), col('c_acctbal').gt(whole(0))))
      .filter(col('c_acctbal').gt(col('c_acctbal').mean()))
      .join(orders, { ...on('c_custkey', 'o_custkey'), how: 'anti' })
      .groupBy('cntrycode', false)
      .agg(pl.len(), col('c_acctbal').sum())
      .sort('cntrycode'),
}
