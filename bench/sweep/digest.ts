// A few totals for each column of a result, which all three engines compute alike. Columns are matched by position.
import { col, type DataFrame, type DataType, type Expr, len, types } from 'downdraft'
import pl from 'nodejs-polars'
import type { Engines } from '../engines.js'

/** One expression in the three languages. */
type Term = readonly [ours: Expr, sql: string, polars: pl.Expr]

const sum = ([ours, sql, polars]: Term): Term => [
  ours.cast(types.float64).abs().sum(),
  `coalesce(sum(abs((${sql})::double)), 0)`,
  polars.cast(pl.Float64).abs().sum(),
]

function contentTotals(type: DataType, term: Term): Term[] {
  const [ours, sql, polars] = term
  switch (type.kind) {
    case 'string': {
      const text = polars.cast(pl.String)
      return [
        sum([ours.str.lenChars(), `length(${sql}::varchar)`, text.str.lengths()]),
        [ours.max(), `max(${sql}::varchar)`, text.max()],
      ]
    }
    case 'date':
    case 'datetime':
      return [sum([ours.dt.epoch('ms'), `epoch_us(${sql}) // 1000`, polars.cast(pl.Datetime('ms')).cast(pl.Int64)])]
    case 'list':
      return [
        sum([ours.list.len(), `len(${sql})`, polars.lst.lengths()]),
        ...totals(type.item, [ours.list.first(), `${sql}[1]`, polars.lst.get(0, true)]),
      ]
    case 'struct':
      return type.fields.flatMap(({ name, type }) =>
        totals(type, [ours.struct.field(name), `struct_extract(${sql}, '${name}')`, polars.struct.field(name)]),
      )
    case 'time':
    case 'duration':
    case 'binary':
      return []
    default:
      return [sum(term)]
  }
}

function totals(type: DataType, term: Term): Term[] {
  const [ours, sql, polars] = term
  return [sum([ours.isNull(), `${sql} is null`, polars.isNull()]), ...contentTotals(type, term)]
}

/** Of a wide result, so many columns from each end are compared. */
const EDGE_COLUMNS = 5

/** Takes the types from our result. Where order matters, only the first third of the rows is totalled. */
export function digestsLike(frame: DataFrame, isOrdered = false) {
  const { columns, schema } = frame
  const limit = isOrdered ? Math.ceil(frame.height / 3) : undefined
  const termsOf = (names: readonly string[]) =>
    columns.flatMap((name, i) =>
      i < EDGE_COLUMNS || i >= columns.length - EDGE_COLUMNS
        ? totals(schema[name]!, [col(name), `c${i}`, pl.col(names[i]!)])
        : [],
    )
  return {
    async ours(result: DataFrame) {
      const rows = limit ? result.lazy().head(limit) : result.lazy()
      const terms = termsOf(columns).map(([term], i) => term.alias(`t${i}`))
      return Object.values((await rows.select(len(), ...terms).collect()).toRows()[0]!)
    },
    async duckdb({ duckdb }: Engines, sql: string) {
      const terms = termsOf(columns).map(([, term]) => term)
      const rows = `(from (${sql}) ${limit ? `limit ${limit}` : ''}) result(${columns.map((_, i) => `c${i}`)})`
      return (await duckdb.rows(`select count(*)::double, ${terms} from ${rows}`))[0]
    },
    polars(result: pl.DataFrame) {
      const rows = limit ? result.head(limit) : result
      const terms = termsOf(result.columns).map(([, , term], i) => term.alias(`t${i}`))
      return [rows.height, ...rows.select(...terms).row(0)]
    },
  }
}
