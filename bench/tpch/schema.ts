const MONEY = 'decimal(15, 2)'

/** The columns of TPC-H's tables, in the order of dbgen's files, with their SQL types. */
export const SCHEMA = {
  region: { r_regionkey: 'integer', r_name: 'varchar', r_comment: 'varchar' },
  nation: { n_nationkey: 'integer', n_name: 'varchar', n_regionkey: 'integer', n_comment: 'varchar' },
  supplier: {
    s_suppkey: 'bigint',
    s_name: 'varchar',
    s_address: 'varchar',
    s_nationkey: 'integer',
    s_phone: 'varchar',
    s_acctbal: MONEY,
    s_comment: 'varchar',
  },
  customer: {
    c_custkey: 'bigint',
    c_name: 'varchar',
    c_address: 'varchar',
    c_nationkey: 'integer',
    c_phone: 'varchar',
    c_acctbal: MONEY,
    c_mktsegment: 'varchar',
    c_comment: 'varchar',
  },
  part: {
    p_partkey: 'bigint',
    p_name: 'varchar',
    p_mfgr: 'varchar',
    p_brand: 'varchar',
    p_type: 'varchar',
    p_size: 'integer',
    p_container: 'varchar',
    p_retailprice: MONEY,
    p_comment: 'varchar',
  },
  partsupp: {
    ps_partkey: 'bigint',
    ps_suppkey: 'bigint',
    ps_availqty: 'integer',
    ps_supplycost: MONEY,
    ps_comment: 'varchar',
  },
  orders: {
    o_orderkey: 'bigint',
    o_custkey: 'bigint',
    o_orderstatus: 'varchar',
    o_totalprice: MONEY,
    o_orderdate: 'date',
    o_orderpriority: 'varchar',
    o_clerk: 'varchar',
    o_shippriority: 'integer',
    o_comment: 'varchar',
  },
  lineitem: {
    l_orderkey: 'bigint',
    l_partkey: 'bigint',
    l_suppkey: 'bigint',
    l_linenumber: 'integer',
    l_quantity: MONEY,
    l_extendedprice: MONEY,
    l_discount: MONEY,
    l_tax: MONEY,
    l_returnflag: 'varchar',
    l_linestatus: 'varchar',
    l_shipdate: 'date',
    l_commitdate: 'date',
    l_receiptdate: 'date',
    l_shipinstruct: 'varchar',
    l_shipmode: 'varchar',
    l_comment: 'varchar',
  },
} as const

export type TableName = keyof typeof SCHEMA

/** One of something for each table. */
export type Tables<Table> = Readonly<Record<TableName, Table>>

export const TABLE_NAMES = Object.keys(SCHEMA) as TableName[]

export const mapTables = <Table>(make: (name: TableName) => Table) =>
  Object.fromEntries(TABLE_NAMES.map((name) => [name, make(name)])) as Tables<Table>

export const SUPPLIERS_PER_SCALE = 10_000

/** The share of all stock that makes a part important in Q11, the one parameter that depends on the scale factor. */
export const importantShare = (scale: number) => Number((0.0001 / scale).toFixed(10))
