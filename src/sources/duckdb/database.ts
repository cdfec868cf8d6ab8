import { setMaxListeners } from 'node:events'
import type { DuckDBInstance, DuckDBType } from '@duckdb/node-api'
import { sql } from 'kysely'
import { type Driver, loadDriver } from '../../connectors/duckdb/driver.js'
import { fileInstances, givenInstance, type Instances, memoryInstance } from '../../connectors/duckdb/instances.js'
import { batchesOf, type ReadContext, run } from '../../connectors/duckdb/read.js'
import { checkNamesDiffer } from '../../connectors/folded-names.js'
import type { Batch } from '../../core/column.js'
import { DowndraftError, fail } from '../../core/errors.js'
import type { Table } from '../../core/source.js'
import { duckdb } from '../../pushdown/sql/dialects/duckdb/index.js'
import type { DuckdbTraits } from '../../pushdown/sql/dialects/duckdb/types.js'
import { type CompiledSql, compileSql, type Relation, relationOf } from '../../pushdown/sql/select.js'
import { frameNames } from '../sql/names.js'
import type { Database, DatabaseScan } from '../sql/registry.js'
import { TRUST_MS } from '../sql/registry.js'
import { type SqlDatabase, SqlTable } from '../sql/table.js'
import { computedColumn, type DuckdbColumn, storedColumn } from './columns.js'

interface Resolved {
  readonly table: Table
  readonly at: number
}

class DuckdbDatabase implements Database {
  readonly #driver: Driver
  readonly #instances: Instances
  readonly #statements: SqlDatabase<DuckdbTraits, DuckdbColumn>
  readonly #closing = new AbortController()
  #resolved = new WeakMap<DatabaseScan, Resolved>()

  constructor(driver: Driver, instances: Instances) {
    this.#driver = driver
    this.#instances = instances
    setMaxListeners(0, this.#closing.signal)
    this.#statements = {
      computed: (name, type) => computedColumn(name, type, driver.api),
      read: ({ statement, columns, sources }, { signal }) => {
        const names = new Set(Array.from(sources.keys(), (source) => source.name))
        return this.#read(this.#context([...names].join(' and '), signal), statement, columns)
      },
    }
  }

  get connector() {
    return { driver: this.#driver, instances: this.#instances }
  }

  get statements(): object {
    return this.#statements
  }

  async table(scan: DatabaseScan, signal: AbortSignal | undefined): Promise<Table> {
    const recent = this.#resolved.get(scan)
    if (recent && performance.now() - recent.at < TRUST_MS) return recent.table

    const { query, overrides } = scan
    const name = 'table' in query ? `DuckDB table ${query.table}` : 'DuckDB query'
    const relation = relationOf(query, duckdb)
    const context = this.#context(name, signal)
    const stored = await describe(context, relation)
    const labels = frameNames(
      stored.map((column) => column.name),
      scan,
      name,
    )
    const table = new SqlTable<DuckdbTraits, DuckdbColumn>({
      name,
      dialect: duckdb,
      relation,
      estimatedRows: await estimateRows(context, relation),
      columns: new Map(
        labels.map((label, i) => [label, storedColumn(stored[i]!, label, overrides.get(label), this.#driver.api)]),
      ),
      database: this.#statements,
      read: ({ statement, columns }, { signal }) => this.#read(this.#context(name, signal), statement, columns),
    })
    this.#resolved.set(scan, { table, at: performance.now() })
    return table
  }

  close(): Promise<void> {
    this.#closing.abort()
    return this.#instances.close()
  }

  #context(source: string, signal: AbortSignal | undefined): ReadContext {
    return { driver: this.#driver, instances: this.#instances, source, signal, closing: this.#closing.signal }
  }

  #read(context: ReadContext, statement: CompiledSql, columns: readonly DuckdbColumn[]): AsyncIterable<Batch> {
    return run(context, statement, (result, chunks) => {
      if (columns.every(({ sent }, i) => String(sent) === String(result.columnType(i)))) {
        return batchesOf(chunks, columns, context)
      }
      this.#resolved = new WeakMap()
      const message = `The columns of ${context.source} changed after the query was planned. Run it again.`
      throw new DowndraftError(message, { code: 'SOURCE_FAILED', retryable: true })
    })
  }
}

async function describe(context: ReadContext, relation: Relation): Promise<{ name: string; type: DuckDBType }[]> {
  const statement = compileSql(sql`select * from ${relation.sql} limit 0`, relation, duckdb)
  const columns = []
  for await (const column of run(context, statement, (result) =>
    result.columnNames().map((name, i) => ({ name, type: result.columnType(i) })),
  )) {
    columns.push(column)
  }
  // Only such a name can be one that DuckDB has changed.
  if (relation.query && columns.some(({ name }) => /_\d+$/.test(name))) {
    const written: string[] = []
    const description = compileSql(sql`describe (${relation.query(0)})`, relation, duckdb)
    for await (const chunk of run(context, description, (_, chunks) => chunks)) {
      written.push(...chunk.getColumnValues(0).map(String))
    }
    checkNamesDiffer(written, context.source)
  }
  return columns
}

/** The estimate nearest to the root of DuckDB's own plan. */
async function estimateRows(context: ReadContext, relation: Relation): Promise<number | undefined> {
  interface Node {
    readonly children: readonly Node[]
    readonly extra_info: { readonly 'Estimated Cardinality'?: string }
  }
  const rowsOf = (node: Node | undefined): number | undefined =>
    node && (Number(node.extra_info['Estimated Cardinality']) || rowsOf(node.children[0]))
  const statement = compileSql(sql`explain (format json) select * from ${relation.sql}`, relation, duckdb)
  let plan: Node | undefined
  for await (const chunk of run(context, statement, (_, chunks) => chunks)) {
    plan = JSON.parse(String(chunk.getColumnValues(1).at(-1)))[0]
  }
  return rowsOf(plan)
}

export async function openDuckdb(connection: string | object): Promise<Database> {
  const driver = await loadDriver()
  if (typeof connection !== 'string') return new DuckdbDatabase(driver, givenInstance(connection as DuckDBInstance))
  const path = connection.replace(/^duckdb:(\/\/)?/i, '')
  if (path === '') fail('INVALID_ARGUMENT', 'The DuckDB URL has no path. Write duckdb:PATH, or duckdb::memory:.')
  return new DuckdbDatabase(driver, path === ':memory:' ? await memoryInstance(driver) : fileInstances(driver, path))
}
