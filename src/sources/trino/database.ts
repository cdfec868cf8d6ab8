import { sql } from 'kysely'
import { type Client, type Context, openClient } from '../../connectors/trino/client.js'
import { readAll, readBatches } from '../../connectors/trino/read.js'
import type { Batch } from '../../core/column.js'
import { DowndraftError } from '../../core/errors.js'
import type { ScanContext, Table } from '../../core/source.js'
import type { Sql } from '../../pushdown/sql/dialect.js'
import { trino } from '../../pushdown/sql/dialects/trino/index.js'
import type { TrinoTraits } from '../../pushdown/sql/dialects/trino/values.js'
import { compileSql, type Relation, relationOf } from '../../pushdown/sql/select.js'
import { frameNames } from '../sql/names.js'
import type { Database, DatabaseScan } from '../sql/registry.js'
import { TRUST_MS } from '../sql/registry.js'
import { type SqlDatabase, type SqlRead, SqlTable, type StatementRead } from '../sql/table.js'
import { computedColumn, storedColumn, type TrinoColumn } from './columns.js'
import { statementText } from './statement.js'

/** A row count only guides the plan, and may cost the cluster a listing of files. */
const COUNT_MS = 300_000

/** Trino's names ignore case, and the `_col0` that it reports for a column without one cannot be referred to. */
const areUsable = (names: readonly string[]): boolean =>
  new Set(names.map((name) => name.toLowerCase())).size === names.length &&
  !names.some((name) => /^_col\d+$/.test(name))

function renamed(relation: Relation, names: readonly string[]): Relation {
  const from = sql`(${relation.query!(0)}) as ${sql.id('q')} (${sql.join(names.map((name) => sql.id(name)))})`
  return { ...relation, sql: from, query: () => sql`select * from ${from}` }
}

class TrinoDatabase implements Database, SqlDatabase<TrinoTraits, TrinoColumn> {
  readonly computed = computedColumn
  readonly #client: Client
  readonly #resolved = new WeakMap<DatabaseScan, { readonly table: Table; readonly at: number }>()
  readonly #counted = new WeakMap<DatabaseScan, { readonly rows: number | undefined; readonly at: number }>()

  constructor(client: Client) {
    this.#client = client
  }

  close(): Promise<void> {
    return this.#client.close()
  }

  async table(scan: DatabaseScan, signal: AbortSignal | undefined): Promise<Table> {
    const recent = this.#resolved.get(scan)
    if (recent && performance.now() - recent.at < TRUST_MS) return recent.table

    const name = 'table' in scan.query ? `Trino table ${scan.query.table}` : 'Trino query'
    const written = relationOf(scan.query, trino)
    const context = { source: name, signal }
    // Only a query can stand in this place, so nothing that writes gets past it.
    const [{ columns }, estimatedRows] = await Promise.all([
      this.#ask(sql`select * from ${written.sql} limit 0`, context),
      written.table && this.#estimate(scan, written.table, context),
    ])
    const own = columns.map((column) => column.name)
    const labels = frameNames(own, scan, name)
    const names = written.table || areUsable(own) ? own : own.map((_, i) => `c${i}`)
    const columnOf = (label: string, i: number) =>
      storedColumn(names[i]!, columns[i]!.typeSignature, label, scan.overrides.get(label))
    const alone = () => compileSql(written.query!(0), written, trino)
    const table = new SqlTable({
      name,
      dialect: trino,
      relation: names === own ? written : renamed(written, names),
      estimatedRows,
      columns: new Map(labels.map((label, i) => [label, columnOf(label, i)])),
      database: this,
      read: (request: SqlRead<TrinoColumn>, context) =>
        this.#read(name, request.unwrapped ? { ...request, statement: alone() } : request, context),
    })
    this.#resolved.set(scan, { table, at: performance.now() })
    return table
  }

  read(request: StatementRead<TrinoTraits, TrinoColumn>, context: ScanContext): AsyncIterable<Batch> {
    return this.#read(
      [...new Set(Array.from(request.sources.keys(), ({ name }) => name))].join(' and '),
      request,
      context,
    )
  }

  #read(source: string, { statement, columns }: Omit<SqlRead<TrinoColumn>, 'filtered'>, { signal }: ScanContext) {
    return readBatches(this.#client, statementText(statement), columns, { source, signal })
  }

  #ask(query: Sql, context: Context) {
    return readAll(this.#client, statementText(compileSql(query, { params: [] }, trino)), context)
  }

  async #estimate(scan: DatabaseScan, table: Sql, context: Context): Promise<number | undefined> {
    const recent = this.#counted.get(scan)
    if (recent && performance.now() - recent.at < COUNT_MS) return recent.rows
    const rows = await this.#rowCount(table, context)
    this.#counted.set(scan, { rows, at: performance.now() })
    return rows
  }

  /** What the table's connector knows, which may be nothing. */
  async #rowCount(table: Sql, context: Context): Promise<number | undefined> {
    try {
      const { columns, rows } = await this.#ask(sql`show stats for ${table}`, context)
      const count = rows.at(-1)?.[columns.findIndex(({ name }) => name === 'row_count')]
      return typeof count === 'number' ? count : undefined
    } catch (error) {
      if (error instanceof DowndraftError && error.code === 'SOURCE_FAILED') return undefined
      throw error
    }
  }
}

export async function openTrino(url: string): Promise<Database> {
  return new TrinoDatabase(await openClient(url))
}
