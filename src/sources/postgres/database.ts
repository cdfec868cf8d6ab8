import { sql } from 'kysely'
import {
  type Connections,
  clientConnections,
  type DriverClient,
  type DriverPool,
  poolConnections,
  urlConnections,
} from '../../connectors/postgres/connections.js'
import type { Statement } from '../../connectors/postgres/exchange.js'
import { parseFields } from '../../connectors/postgres/messages.js'
import { encodeParameter, encodeScalar } from '../../connectors/postgres/parameters.js'
import { type ReadContext, read, run } from '../../connectors/postgres/read.js'
import { BatchBuilder } from '../../connectors/wire/batches.js'
import type { Batch } from '../../core/column.js'
import { DowndraftError } from '../../core/errors.js'
import type { Table } from '../../core/source.js'
import { Bound } from '../../pushdown/sql/dialect.js'
import { postgres } from '../../pushdown/sql/dialects/postgres.js'
import { compileSql, type Relation, relationOf } from '../../pushdown/sql/select.js'
import { frameNames } from '../sql/names.js'
import type { Database, DatabaseScan } from '../sql/registry.js'
import { type SqlRead, SqlTable } from '../sql/table.js'
import { type Catalog, collationsOf, readCatalog } from './catalog.js'
import { type PostgresColumn, postgresColumn } from './columns.js'

interface Description {
  /** The statement that selects every column, and its RowDescription. */
  readonly sql: string
  readonly shape: Buffer
  readonly catalog: Catalog
  readonly readAt: number
}

interface Resolved {
  readonly table: Table
  confirmedAt: number
}

const MOST_DESCRIPTIONS = 500
/** After this long the catalog is read again, for the row estimate. */
const CATALOG_MS = 60_000
/** A frame that runs again this soon plans without asking the server. Its scan still checks what it assumed. */
const TRUST_MS = 1000

const encode = (param: unknown) =>
  param instanceof Bound ? encodeScalar(param.value, param.type) : encodeParameter(param)

class PostgresDatabase implements Database {
  readonly #connections: Connections
  readonly #descriptions = new Map<string, Description>()
  readonly #resolved = new WeakMap<DatabaseScan, Resolved>()

  constructor(
    connections: Connections,
    readonly close: () => Promise<void> = async () => {},
  ) {
    this.#connections = connections
  }

  async table(scan: DatabaseScan, signal: AbortSignal | undefined): Promise<Table> {
    const recent = this.#resolved.get(scan)
    if (recent && performance.now() - recent.confirmedAt < TRUST_MS) return recent.table

    const { query } = scan
    const name = 'table' in query ? `PostgreSQL table ${query.table}` : 'PostgreSQL query'
    const relation = relationOf(query, postgres)
    const context = { connections: this.#connections, source: name, signal }
    const description = await this.#describe(context, relation, scan)
    const { columns, isUtf8, estimatedRows } = description.catalog
    const names = frameNames(namesOf(columns), scan, name)
    const table = new SqlTable({
      name,
      dialect: postgres,
      relation,
      estimatedRows,
      columns: new Map(
        names.map((column, i) => [column, postgresColumn(columns[i]!, column, scan.overrides.get(column), isUtf8)]),
      ),
      read: (request: SqlRead<PostgresColumn>, { signal }) =>
        this.#read({ ...context, signal }, relation, scan, description, request),
    })
    this.#resolved.set(scan, { table, confirmedAt: performance.now() })
    return table
  }

  async #describe(context: ReadContext, relation: Relation, scan: DatabaseScan): Promise<Description> {
    const everything = compileSql(sql`select * from ${relation.sql}`, relation, postgres).sql
    let shape = Buffer.alloc(0)
    const onDescription = (body: Buffer) => {
      shape = Buffer.from(body)
    }
    await run(context, [{ sql: everything, onDescription }])
    const known = this.#descriptions.get(everything)
    if (known?.shape.equals(shape) && performance.now() - known.readAt < CATALOG_MS) return known

    const fields = parseFields(shape)
    // Names that repeat would make the catalog's statements ambiguous.
    frameNames(namesOf(fields), scan, context.source)
    const catalog = await readCatalog(context, relation, fields, 'table' in scan.query)
    const description = { sql: everything, shape, catalog, readAt: performance.now() }
    this.#descriptions.delete(everything)
    this.#descriptions.set(everything, description)
    if (this.#descriptions.size > MOST_DESCRIPTIONS) this.#descriptions.delete(this.#descriptions.keys().next().value!)
    return description
  }

  async *#read(
    context: ReadContext,
    relation: Relation,
    scan: DatabaseScan,
    description: Description,
    { statement, columns, filtered }: SqlRead<PostgresColumn>,
  ): AsyncGenerator<Batch> {
    const confirm = (unchanged: boolean) => {
      const resolved = this.#resolved.get(scan)
      if (unchanged && resolved) resolved.confirmedAt = performance.now()
      if (unchanged) return
      this.#resolved.delete(scan)
      this.#descriptions.delete(description.sql)
      const message = `The columns of ${context.source} changed after the query was planned. Run it again.`
      throw new DowndraftError(message, { code: 'SOURCE_FAILED', retryable: true })
    }
    // The checks share the read's round trip, and their locks keep the columns as they are until it ends.
    const checks: Statement[] = [
      { sql: description.sql, onDescription: (body) => confirm(description.shape.equals(body)) },
    ]
    const collated = filtered.filter((column) => column.collation)
    if (collated.length > 0) {
      const compare = (row: unknown[]) => confirm(collated.every(({ collation }, i) => collation!.name === row[i]))
      checks.push(collationsOf(relation, namesOf(collated), compare))
    }
    const decoders = columns.map((column) => column.decoder(context.source))
    yield* read<Batch>(context, (emit) => {
      const batches = new BatchBuilder(decoders, emit)
      const select: Statement = {
        sql: statement.sql,
        values: statement.params.map(encode),
        binary: columns.map((column) => column.binary),
        onRows: (rows) => batches.append(rows),
        onComplete: () => batches.flush(),
      }
      return [...checks, select]
    })
  }
}

const namesOf = (columns: readonly { name: string }[]): string[] => columns.map((column) => column.name)

export function openPostgres(connection: string | object): Database {
  if (typeof connection === 'string') {
    const connections = urlConnections(connection)
    return new PostgresDatabase(connections, connections.close)
  }
  return new PostgresDatabase(
    'waitingCount' in connection
      ? poolConnections(connection as DriverPool)
      : clientConnections(connection as DriverClient),
  )
}
