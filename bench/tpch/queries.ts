// The 22 queries with the specification's validation parameters. Tables are joined in the order that the SQL names them,
// as far as their keys connect.
import { col, date, type LazyFrame, len, lit, when } from 'downdraft'
import { importantShare, type Tables } from './schema.js'

export type Query = (tables: Tables<LazyFrame>, scale?: number) => LazyFrame

const on = (leftOn: string | string[], rightOn: string | string[]) => ({ leftOn, rightOn })
const during = (column: string, from: string, before: string) =>
  col(column)
    .gte(date(from))
    .and(col(column).lt(date(before)))
const discounted = col('l_extendedprice').mul(lit(1).sub(col('l_discount')))
const revenue = discounted.sum().alias('revenue')
const isLate = col('l_receiptdate').gt(col('l_commitdate'))

export const QUERIES: Readonly<Record<string, Query>> = {
  Q1: ({ lineitem }) =>
    lineitem
      .filter(col('l_shipdate').lte(date('1998-09-02')))
      .groupBy('l_returnflag', 'l_linestatus')
      .agg(
        col('l_quantity').sum().alias('sum_qty'),
        col('l_extendedprice').sum().alias('sum_base_price'),
        discounted.sum().alias('sum_disc_price'),
        discounted.mul(col('l_tax').add(1)).sum().alias('sum_charge'),
        col('l_quantity').mean().alias('avg_qty'),
        col('l_extendedprice').mean().alias('avg_price'),
        col('l_discount').mean().alias('avg_disc'),
        len().alias('count_order'),
      )
      .sort(['l_returnflag', 'l_linestatus']),

  Q2: ({ part, supplier, partsupp, nation, region }) =>
    part
      .join(partsupp, on('p_partkey', 'ps_partkey'))
      .join(supplier, on('ps_suppkey', 's_suppkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .join(region, on('n_regionkey', 'r_regionkey'))
      .filter(col('p_size').eq(15), col('p_type').str.endsWith('BRASS'), col('r_name').eq('EUROPE'))
      .filter(col('ps_supplycost').eq(col('ps_supplycost').min().over('p_partkey')))
      .select('s_acctbal', 's_name', 'n_name', 'p_partkey', 'p_mfgr', 's_address', 's_phone', 's_comment')
      .sort(['s_acctbal', 'n_name', 's_name', 'p_partkey'], { descending: [true, false, false, false] })
      .head(100),

  Q3: ({ customer, orders, lineitem }) =>
    customer
      .join(orders, on('c_custkey', 'o_custkey'))
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .filter(
        col('c_mktsegment').eq('BUILDING'),
        col('o_orderdate').lt(date('1995-03-15')),
        col('l_shipdate').gt(date('1995-03-15')),
      )
      .groupBy('o_orderkey', 'o_orderdate', 'o_shippriority')
      .agg(revenue)
      .select(col('o_orderkey').alias('l_orderkey'), 'revenue', 'o_orderdate', 'o_shippriority')
      .sort(['revenue', 'o_orderdate'], { descending: [true, false] })
      .head(10),

  Q4: ({ orders, lineitem }) =>
    orders
      .filter(during('o_orderdate', '1993-07-01', '1993-10-01'))
      .join(lineitem.filter(isLate), { ...on('o_orderkey', 'l_orderkey'), how: 'semi' })
      .groupBy('o_orderpriority')
      .agg(len().alias('order_count'))
      .sort('o_orderpriority'),

  Q5: ({ customer, orders, lineitem, supplier, nation, region }) =>
    customer
      .join(orders, on('c_custkey', 'o_custkey'))
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .join(supplier, on(['l_suppkey', 'c_nationkey'], ['s_suppkey', 's_nationkey']))
      .join(nation, on('c_nationkey', 'n_nationkey'))
      .join(region, on('n_regionkey', 'r_regionkey'))
      .filter(col('r_name').eq('ASIA'), during('o_orderdate', '1994-01-01', '1995-01-01'))
      .groupBy('n_name')
      .agg(revenue)
      .sort('revenue', { descending: true }),

  Q6: ({ lineitem }) =>
    lineitem
      .filter(
        during('l_shipdate', '1994-01-01', '1995-01-01'),
        col('l_discount').isBetween(0.05, 0.07),
        col('l_quantity').lt(24),
      )
      .select(col('l_extendedprice').mul(col('l_discount')).sum().alias('revenue')),

  Q7: ({ supplier, lineitem, orders, customer, nation }) => {
    const trade = (from: string, to: string) => col('supp_nation').eq(from).and(col('cust_nation').eq(to))
    return supplier
      .join(lineitem, on('s_suppkey', 'l_suppkey'))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .join(customer, on('o_custkey', 'c_custkey'))
      .join(nation.select('n_nationkey', col('n_name').alias('supp_nation')), on('s_nationkey', 'n_nationkey'))
      .join(nation.select('n_nationkey', col('n_name').alias('cust_nation')), on('c_nationkey', 'n_nationkey'))
      .filter(
        trade('FRANCE', 'GERMANY').or(trade('GERMANY', 'FRANCE')),
        col('l_shipdate').isBetween(date('1995-01-01'), date('1996-12-31')),
      )
      .groupBy('supp_nation', 'cust_nation', col('l_shipdate').dt.year().alias('l_year'))
      .agg(revenue)
      .sort(['supp_nation', 'cust_nation', 'l_year'])
  },

  Q8: ({ part, supplier, lineitem, orders, customer, nation, region }) =>
    part
      .join(lineitem, on('p_partkey', 'l_partkey'))
      .join(supplier, on('l_suppkey', 's_suppkey'))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .join(customer, on('o_custkey', 'c_custkey'))
      .join(nation, on('c_nationkey', 'n_nationkey'))
      .join(nation.select('n_nationkey', col('n_name').alias('nation')), on('s_nationkey', 'n_nationkey'))
      .join(region, on('n_regionkey', 'r_regionkey'))
      .filter(
        col('r_name').eq('AMERICA'),
        col('o_orderdate').isBetween(date('1995-01-01'), date('1996-12-31')),
        col('p_type').eq('ECONOMY ANODIZED STEEL'),
      )
      .groupBy(col('o_orderdate').dt.year().alias('o_year'))
      .agg(
        when(col('nation').eq('BRAZIL')).then(discounted).otherwise(0).sum().div(discounted.sum()).alias('mkt_share'),
      )
      .sort('o_year'),

  Q9: ({ part, supplier, lineitem, partsupp, orders, nation }) =>
    part
      .join(lineitem, on('p_partkey', 'l_partkey'))
      .join(supplier, on('l_suppkey', 's_suppkey'))
      .join(partsupp, on(['p_partkey', 'l_suppkey'], ['ps_partkey', 'ps_suppkey']))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .filter(col('p_name').str.contains('green'))
      .groupBy(col('n_name').alias('nation'), col('o_orderdate').dt.year().alias('o_year'))
      .agg(
        discounted
          .sub(col('ps_supplycost').mul(col('l_quantity')))
          .sum()
          .alias('sum_profit'),
      )
      .sort(['nation', 'o_year'], { descending: [false, true] }),

  Q10: ({ customer, orders, lineitem, nation }) =>
    customer
      .join(orders, on('c_custkey', 'o_custkey'))
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .join(nation, on('c_nationkey', 'n_nationkey'))
      .filter(during('o_orderdate', '1993-10-01', '1994-01-01'), col('l_returnflag').eq('R'))
      .groupBy('c_custkey', 'c_name', 'c_acctbal', 'c_phone', 'n_name', 'c_address', 'c_comment')
      .agg(revenue)
      .select('c_custkey', 'c_name', 'revenue', 'c_acctbal', 'n_name', 'c_address', 'c_phone', 'c_comment')
      .sort('revenue', { descending: true })
      .head(20),

  Q11: ({ partsupp, supplier, nation }, scale = 1) => {
    const stock = partsupp
      .join(supplier, on('ps_suppkey', 's_suppkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .filter(col('n_name').eq('GERMANY'))
    const value = col('ps_supplycost').mul(col('ps_availqty')).sum()
    return stock
      .groupBy('ps_partkey')
      .agg(value.alias('value'))
      .join(stock.select(value.mul(importantShare(scale)).alias('threshold')), { how: 'cross' })
      .filter(col('value').gt(col('threshold')))
      .select('ps_partkey', 'value')
      .sort(['value', 'ps_partkey'], { descending: [true, false] })
  },

  Q12: ({ orders, lineitem }) => {
    const isHigh = col('o_orderpriority').isIn(['1-URGENT', '2-HIGH'])
    return orders
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .filter(
        col('l_shipmode').isIn(['MAIL', 'SHIP']),
        isLate,
        col('l_shipdate').lt(col('l_commitdate')),
        during('l_receiptdate', '1994-01-01', '1995-01-01'),
      )
      .groupBy('l_shipmode')
      .agg(
        when(isHigh).then(1).otherwise(0).sum().alias('high_line_count'),
        when(isHigh).then(0).otherwise(1).sum().alias('low_line_count'),
      )
      .sort('l_shipmode')
  },

  Q13: ({ customer, orders }) =>
    customer
      .join(orders.filter(col('o_comment').str.matches('special.*requests').not()), {
        ...on('c_custkey', 'o_custkey'),
        how: 'left',
      })
      .groupBy('c_custkey')
      .agg(col('o_orderkey').count().alias('c_count'))
      .groupBy('c_count')
      .agg(len().alias('custdist'))
      .sort(['custdist', 'c_count'], { descending: true }),

  Q14: ({ lineitem, part }) =>
    lineitem
      .join(part, on('l_partkey', 'p_partkey'))
      .filter(during('l_shipdate', '1995-09-01', '1995-10-01'))
      .select(
        when(col('p_type').str.startsWith('PROMO'))
          .then(discounted)
          .otherwise(0)
          .sum()
          .mul(100)
          .div(discounted.sum())
          .alias('promo_revenue'),
      ),

  Q15: ({ supplier, lineitem }) => {
    const revenues = lineitem
      .filter(during('l_shipdate', '1996-01-01', '1996-04-01'))
      .groupBy('l_suppkey')
      .agg(discounted.sum().alias('total_revenue'))
    return supplier
      .join(revenues, on('s_suppkey', 'l_suppkey'))
      .join(revenues.select(col('total_revenue').max().alias('highest')), { how: 'cross' })
      .filter(col('total_revenue').eq(col('highest')))
      .select('s_suppkey', 's_name', 's_address', 's_phone', 'total_revenue')
      .sort('s_suppkey')
  },

  Q16: ({ partsupp, part, supplier }) =>
    partsupp
      .join(part, on('ps_partkey', 'p_partkey'))
      .filter(
        col('p_brand').neq('Brand#45'),
        col('p_type').str.startsWith('MEDIUM POLISHED').not(),
        col('p_size').isIn([49, 14, 23, 45, 19, 3, 36, 9]),
      )
      .join(supplier.filter(col('s_comment').str.matches('Customer.*Complaints')), {
        ...on('ps_suppkey', 's_suppkey'),
        how: 'anti',
      })
      .groupBy('p_brand', 'p_type', 'p_size')
      .agg(col('ps_suppkey').nUnique().alias('supplier_cnt'))
      .sort(['supplier_cnt', 'p_brand', 'p_type', 'p_size'], { descending: [true, false, false, false] }),

  Q17: ({ lineitem, part }) =>
    lineitem
      .join(part, on('l_partkey', 'p_partkey'))
      .filter(col('p_brand').eq('Brand#23'), col('p_container').eq('MED BOX'))
      .filter(col('l_quantity').lt(col('l_quantity').mean().over('l_partkey').mul(0.2)))
      .select(col('l_extendedprice').sum().div(7).alias('avg_yearly')),

  Q18: ({ customer, orders, lineitem }) => {
    const quantity = col('l_quantity').sum().alias('quantity')
    const large = lineitem.groupBy('l_orderkey').agg(quantity).filter(col('quantity').gt(300))
    return customer
      .join(orders, on('c_custkey', 'o_custkey'))
      .join(lineitem, on('o_orderkey', 'l_orderkey'))
      .join(large, { ...on('o_orderkey', 'l_orderkey'), how: 'semi' })
      .groupBy('c_name', 'c_custkey', 'o_orderkey', 'o_orderdate', 'o_totalprice')
      .agg(quantity)
      .sort(['o_totalprice', 'o_orderdate'], { descending: [true, false] })
      .head(100)
  },

  Q19: ({ lineitem, part }) => {
    const sale = (brand: string, containers: string[], quantity: number, size: number) =>
      col('p_brand')
        .eq(brand)
        .and(
          col('p_container').isIn(containers),
          col('l_quantity').isBetween(quantity, quantity + 10),
          col('p_size').isBetween(1, size),
        )
    return lineitem
      .join(part, on('l_partkey', 'p_partkey'))
      .filter(
        col('l_shipmode').isIn(['AIR', 'AIR REG']),
        col('l_shipinstruct').eq('DELIVER IN PERSON'),
        sale('Brand#12', ['SM CASE', 'SM BOX', 'SM PACK', 'SM PKG'], 1, 5).or(
          sale('Brand#23', ['MED BAG', 'MED BOX', 'MED PKG', 'MED PACK'], 10, 10),
          sale('Brand#34', ['LG CASE', 'LG BOX', 'LG PACK', 'LG PKG'], 20, 15),
        ),
      )
      .select(revenue)
  },

  Q20: ({ supplier, nation, partsupp, part, lineitem }) => {
    const shipped = lineitem
      .filter(during('l_shipdate', '1994-01-01', '1995-01-01'))
      .groupBy('l_partkey', 'l_suppkey')
      .agg(col('l_quantity').sum().alias('shipped'))
    const excess = partsupp
      .join(part.filter(col('p_name').str.startsWith('forest')), { ...on('ps_partkey', 'p_partkey'), how: 'semi' })
      .join(shipped, on(['ps_partkey', 'ps_suppkey'], ['l_partkey', 'l_suppkey']))
      .filter(col('ps_availqty').gt(col('shipped').mul(0.5)))
    return supplier
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .filter(col('n_name').eq('CANADA'))
      .join(excess, { ...on('s_suppkey', 'ps_suppkey'), how: 'semi' })
      .select('s_name', 's_address')
      .sort('s_name')
  },

  Q21: ({ supplier, lineitem, orders, nation }) => {
    const late = lineitem.filter(isLate)
    const suppliersPerOrder = (lines: LazyFrame) =>
      lines.groupBy('l_orderkey').agg(col('l_suppkey').nUnique().alias('suppliers'))
    return supplier
      .join(late, on('s_suppkey', 'l_suppkey'))
      .join(orders, on('l_orderkey', 'o_orderkey'))
      .join(nation, on('s_nationkey', 'n_nationkey'))
      .filter(col('o_orderstatus').eq('F'), col('n_name').eq('SAUDI ARABIA'))
      .join(suppliersPerOrder(lineitem).filter(col('suppliers').gt(1)), { on: 'l_orderkey', how: 'semi' })
      .join(suppliersPerOrder(late).filter(col('suppliers').eq(1)), { on: 'l_orderkey', how: 'semi' })
      .groupBy('s_name')
      .agg(len().alias('numwait'))
      .sort(['numwait', 's_name'], { descending: [true, false] })
      .head(100)
  },

  Q22: ({ customer, orders }) => {
    const candidates = customer
      .withColumns(col('c_phone').str.slice(0, 2).alias('cntrycode'))
      .filter(col('cntrycode').isIn(['13', '31', '23', '29', '30', '18', '17']))
    const average = candidates.filter(col('c_acctbal').gt(0)).select(col('c_acctbal').mean().alias('average'))
    return candidates
      .join(average, { how: 'cross' })
      .filter(col('c_acctbal').gt(col('average')))
      .join(orders, { ...on('c_custkey', 'o_custkey'), how: 'anti' })
      .groupBy('cntrycode')
      .agg(len().alias('numcust'), col('c_acctbal').sum().alias('totacctbal'))
      .sort('cntrycode')
  },
}
