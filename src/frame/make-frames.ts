import type { Schema } from '../core/types.js'
import { type DbConnection, type DbQuery, databaseTable } from '../sources/database.js'
import { checkOptions } from './arguments.js'
import { type ArrowInput, tableFromArrow } from './arrow.js'
import { customTable, type SourceDefinition } from './define-source.js'
import { frameOf, type LazyFrame } from './lazy-frame.js'
import type { Overridden, RowOfData, RowOfSelect } from './types/sources.js'
import type { RowOfSchema, UntypedRow } from './types/values.js'
import { columnsOfSchema, tableFromJs } from './values/from-js.js'

/** Types for some or all of a source's columns. */
export interface SchemaOptions {
  /** Column types by name, in place of those that would be found. */
  readonly schema?: Schema | undefined
}

type Data<Given> = readonly object[] | { readonly [Name in keyof Given]: ArrayLike<unknown> }

/** A frame of JS values: `{ a: [1, 2] }` with arrays or typed arrays, or `[{ a: 1 }, { a: 2 }]`. */
export function lazyFrame<Given extends Data<Given>, Options extends SchemaOptions>(
  data: Given,
  options?: Options,
): LazyFrame<Overridden<RowOfData<Given>, Options>> {
  const table = tableFromJs(data, checkOptions<SchemaOptions>('lazyFrame', options ?? {}, ['schema']).schema)
  return frameOf(() => table)
}

/** A frame of an apache-arrow `Table` or `RecordBatchReader`, or of Arrow IPC bytes from any library. */
export function fromArrow<Row = UntypedRow>(input: ArrowInput): LazyFrame<Row> {
  return frameOf(tableFromArrow(input))
}

/** A frame over a source of your own. `read` may ignore every hint that it is given. */
export function defineSource<Columns extends Schema>(
  definition: SourceDefinition<Columns>,
): LazyFrame<RowOfSchema<Columns>> {
  const table = customTable(definition)
  return frameOf(() => table)
}

/**
 * A frame over a database query: SQL text, `{ sql, params }`, `{ table }` or a Kysely select. Only the rows and columns
 * that a query needs leave the database. A Kysely select supplies the row type, and `scanDb<Row>(...)` states it.
 */
export function scanDb<Output, Options extends SchemaOptions>(
  query: DbQuery & { execute(): Promise<Output[]> },
  connection: DbConnection,
  options?: Options,
): LazyFrame<Overridden<RowOfSelect<Output>, Options>>
export function scanDb<Row = UntypedRow>(
  query: DbQuery,
  connection: DbConnection,
  options?: SchemaOptions,
): LazyFrame<Row>
export function scanDb(query: DbQuery, connection: DbConnection, options: SchemaOptions = {}): unknown {
  columnsOfSchema(checkOptions('scanDb', options, ['schema']).schema ?? {})
  return frameOf(databaseTable(query, connection, options))
}
