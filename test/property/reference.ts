import { openDuckdb } from '../support/duckdb.js'
import { kinds, sqlName, sqlText } from './kinds.js'
import { type Query, ROW } from './query.js'
import type { StoredColumn, Table } from './tables.js'
import { FAILED } from './term.js'

export type TextRows = readonly (readonly (string | null)[])[]

export interface Expectation {
  /** Whether evaluating every step on every row meets a value that fails. */
  readonly mayFail: boolean
  /**
   * A result must equal all of these. They differ in what stands in for the failed values, so where those values are
   * needed no result can, and the query must fail.
   */
  readonly answers: readonly TextRows[]
}

export function referenceSql({ definitions, columns, name, ordered }: Query): string {
  const texts = columns.map((column) => `${sqlName(column.name)}::varchar`)
  return `with ${definitions.join(',\n')}\nselect ${texts} from ${name} ${ordered ? `order by ${ROW}` : ''}`
}

const sqlType = ({ kind, type }: StoredColumn) => (kind === 'decimal' ? type.replace('types.', '') : kinds[kind].duckdb)

function tableSql({ name, columns, rows }: Table): string {
  const tuples = rows.map((row) => row.map((text) => (text === null ? 'null' : sqlText(text))))
  const insert = rows.length > 0 ? `insert into ${name} values (${tuples.join('), (')});` : ''
  return `create table ${name} (${columns.map((column) => `${sqlName(column.name)} ${sqlType(column)}`)}); ${insert}`
}

/** DuckDB, with its optimizer off, as the judge of what each query means. */
export async function openReference(tables: readonly Table[]) {
  const duckdb = await openDuckdb()
  await duckdb.connection.run('pragma disable_optimizer')
  for (const table of tables) await duckdb.connection.run(tableSql(table))
  const run = (sql: string, failed: string) =>
    duckdb.rows(sql.replaceAll(FAILED, failed)).catch((cause) => {
      throw new Error(`The reference SQL is at fault: ${cause.message}\n${sql}`)
    }) as Promise<TextRows>

  async function mayFail({ definitions, failures }: Query): Promise<boolean> {
    if (failures.length === 0) return false
    const sql = `with ${definitions} select 1 from (${failures.join(' union all ')}) t(fails) where fails limit 1`
    return (await run(sql, 'null')).length > 0
  }

  return {
    close: duckdb.close,
    async expectation(query: Query): Promise<Expectation> {
      const [sql, fails] = [referenceSql(query), await mayFail(query)]
      return { mayFail: fails, answers: [await run(sql, 'null'), ...(fails ? [await run(sql, `'1'`)] : [])] }
    },
  }
}
