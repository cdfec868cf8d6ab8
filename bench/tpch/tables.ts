// TPC-H's tables as DuckDB queries. The distributions and keys are the specification's; the random numbers are not dbgen's.
import { join } from 'node:path'
import { mapTables, SCHEMA, SUPPLIERS_PER_SCALE, type TableName, type Tables } from './schema.js'
import { passages } from './text.js'

const REGIONS = 'AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST'.split(',')
const NATIONS = `ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,IRAQ,JAPAN,JORDAN,
  KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,RUSSIA,UNITED KINGDOM,UNITED STATES`.split(/,\s*/)
const REGION_OF_NATION = [0, 1, 1, 1, 4, 0, 3, 3, 2, 2, 4, 4, 2, 4, 0, 0, 0, 1, 2, 3, 4, 2, 3, 3, 1]
const COLORS =
  `almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood burnished chartreuse
  chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim dodger drab firebrick floral forest frosted
  gainsboro ghost goldenrod green grey honeydew hot indian ivory khaki lace lavender lawn lemon light lime linen magenta
  maroon medium metallic midnight mint misty moccasin navajo navy olive orange orchid pale papaya peach peru pink plum
  powder puff purple red rose rosy royal saddle salmon sandy seashell sienna sky slate smoke snow spring steel tan
  thistle tomato turquoise violet wheat white yellow`.split(/\s+/)
const TODAY = `date '1995-06-17'`
const ORDER_DAYS = 2406
const MOST_LINES = 7
const PASSAGES = 2048
const PASSAGE_LENGTH = 300

const quote = (text: string) => `'${text.replaceAll("'", "''")}'`
const element = (values: readonly string[], index: string) => `[${values.map(quote)}][1 + ${index}]`
const numbered = (prefix: string, number: string) => `'${prefix}#' || lpad((${number})::varchar, 9, '0')`
const hundredths = (count: string) => `(${count})::decimal(15, 0) * 0.01`
const retailCents = (part: string) => `(90000 + (${part} // 10) % 20001 + 100 * (${part} % 1000))`

/** Makes SQL for random values. Each call is a new stream, whose value depends on the seed and on `row` alone. */
function randomSql(seed: number) {
  const pool = passages(PASSAGES, PASSAGE_LENGTH, seed)
  let streams = 0
  const bits = (row = 'i') => `hash(${seed}::bigint * ${2 ** 48} + (${row}) * 256 + ${streams++})`
  const between = (low: number, high: number, row = 'i') => `(${low} + (${bits(row)} % ${high - low + 1})::integer)`
  const oneOf = (values: readonly string[]) => element(values, between(0, values.length - 1))
  return {
    bits,
    between,
    /** One word from each comma-separated list. */
    words: (...lists: string[]) => lists.map((list) => oneOf(list.split(','))).join(` || ' ' || `),
    text: (least: number, most: number) =>
      `substr(${oneOf(pool)}, ${between(1, PASSAGE_LENGTH - most)}, ${between(least, most)})`,
  }
}

function typed(name: TableName, values: readonly string[], from: string): string {
  const columns = Object.entries(SCHEMA[name]).map(([column, type], at) => `(${values[at]})::${type} as ${column}`)
  return `select ${columns.join(', ')} from ${from}`
}

/** For each table, a DuckDB query that generates its rows in key order. */
export function generatedTables(scale: number, seed = 1): Tables<string> {
  const { bits, between, words, text } = randomSql(seed)
  const scaled = (count: number) => Math.ceil(count * scale)
  const [suppliers, customers] = [scaled(SUPPLIERS_PER_SCALE), scaled(150_000)]
  const [parts, orders] = [scaled(200_000), scaled(1_500_000)]
  const range = (count: number) => `range(${count}) numbers(i)`
  const supplierOf = (part: string, nth: string) =>
    `(${part} + ${nth} * (${suppliers >> 2} + (${part} - 1) // ${suppliers})) % ${suppliers} + 1`

  const business = (kind: string) => {
    const nation = between(0, NATIONS.length - 1)
    return [
      'i + 1',
      numbered(kind, 'i + 1'),
      `left(to_base64(unhex(sha256(${bits()}::varchar))), ${between(10, 40)})`,
      nation,
      `concat_ws('-', ${nation} + 10, ${between(100, 999)}, ${between(100, 999)}, ${between(1000, 9999)})`,
      hundredths(between(-99_999, 999_999)),
    ]
  }

  // Five suppliers in 10,000 have complaints, and five are recommended.
  const review = `case i % 2000
    when ${between(0, 999, 'i // 2000')} then ${text(3, 40)} || 'Customer ' || ${text(3, 40)} || 'Complaints'
    when ${between(1000, 1999, 'i // 2000')} then ${text(3, 40)} || 'Customer ' || ${text(3, 40)} || 'Recommends'
    else ${text(25, 100)} end`

  // Steps of at most a fifth of the list never come back to a color.
  const colorSteps = [
    between(0, COLORS.length - 1),
    ...[1, 2, 3, 4].map(() => between(1, Math.floor(COLORS.length / 5))),
  ]
  const colors = colorSteps.map((_, at) =>
    element(COLORS, `(${colorSteps.slice(0, at + 1).join(' + ')}) % ${COLORS.length}`),
  )
  const maker = between(1, 5)

  // Only the first 8 of every 32 order keys are used.
  const lines = `(select *, ((nth + 1) // 8) * 32 + (nth + 1) % 8 as orderkey,
      date '1992-01-01' + ${between(0, ORDER_DAYS - 1, 'nth')} as ordered,
      ordered + ${between(1, 121)} as shipped, shipped + ${between(1, 30)} as received,
      ${between(1, parts)}::bigint as partkey, ${between(1, 50)} as quantity, quantity * ${retailCents('partkey')} as cents,
      ${between(0, 10)} as discount, ${between(0, 8)} as tax
    from (select i, i // ${MOST_LINES} as nth, i % ${MOST_LINES} + 1 as line from ${range(orders * MOST_LINES)})
    where line <= ${between(1, MOST_LINES, 'nth')})`
  // Every third customer has no order.
  const buyer = between(0, customers - Math.floor(customers / 3) - 1)

  return {
    region: typed('region', ['i', element(REGIONS, 'i'), text(31, 115)], range(REGIONS.length)),
    nation: typed(
      'nation',
      ['i', element(NATIONS, 'i'), `[${REGION_OF_NATION}][i + 1]`, text(31, 114)],
      range(NATIONS.length),
    ),
    supplier: typed('supplier', [...business('Supplier'), review], range(suppliers)),
    customer: typed(
      'customer',
      [...business('Customer'), words('AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD'), text(29, 116)],
      range(customers),
    ),
    part: typed(
      'part',
      [
        'i + 1',
        `concat_ws(' ', ${colors})`,
        `'Manufacturer#' || ${maker}`,
        `'Brand#' || ${maker} || ${between(1, 5)}`,
        words(
          'STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO',
          'ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED',
          'TIN,NICKEL,BRASS,STEEL,COPPER',
        ),
        between(1, 50),
        words('SM,LG,MED,JUMBO,WRAP', 'CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM'),
        hundredths(retailCents('(i + 1)')),
        text(5, 22),
      ],
      range(parts),
    ),
    partsupp: typed(
      'partsupp',
      [
        'i // 4 + 1',
        supplierOf('(i // 4 + 1)', '(i % 4)'),
        between(1, 9999),
        hundredths(between(100, 100_000)),
        text(49, 198),
      ],
      range(parts * 4),
    ),
    orders: typed(
      'orders',
      [
        'orderkey',
        `${buyer} + ${buyer} // 2 + 1`,
        'status',
        hundredths('total'),
        'ordered',
        words('1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW'),
        numbered('Clerk', between(1, scaled(1000))),
        '0',
        text(19, 78),
      ],
      `(select nth as i, orderkey, ordered, sum(cents * (100 - discount) // 100 * (100 + tax) // 100)::bigint as total,
          case when max(shipped) <= ${TODAY} then 'F' when min(shipped) > ${TODAY} then 'O' else 'P' end as status
        from ${lines} group by nth, orderkey, ordered) order by i`,
    ),
    lineitem: typed(
      'lineitem',
      [
        'orderkey',
        'partkey',
        supplierOf('partkey', between(0, 3)),
        'line',
        'quantity',
        hundredths('cents'),
        hundredths('discount'),
        hundredths('tax'),
        `if(received <= ${TODAY}, ${words('R,A')}, 'N')`,
        `if(shipped > ${TODAY}, 'O', 'F')`,
        'shipped',
        `ordered + ${between(30, 90)}`,
        'received',
        words('DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN'),
        words('REG AIR,AIR,RAIL,SHIP,TRUCK,MAIL,FOB'),
        text(10, 43),
      ],
      lines,
    ),
  }
}

/** For each table, a DuckDB query that reads its .tbl file, whose lines end with a delimiter. */
export function dbgenTables(folder: string): Tables<string> {
  return mapTables((name) => {
    const columns = Object.entries(SCHEMA[name]).map(([column, type]) => `${column}: '${type}'`)
    return `select * exclude (line_end) from read_csv(${quote(join(folder, `${name}.tbl`))}, delim = '|', quote = '',
      header = false, auto_detect = false, columns = {${columns}, line_end: 'varchar'})`
  })
}

/** The files in DOWNDRAFT_TPCH_DIR if it is set, or else tables generated at DOWNDRAFT_TPCH_SCALE, by default 1. */
export function configuredTables(): Tables<string> {
  const { DOWNDRAFT_TPCH_DIR: folder, DOWNDRAFT_TPCH_SCALE: scale = 1 } = process.env
  return folder ? dbgenTables(folder) : generatedTables(Number(scale))
}
