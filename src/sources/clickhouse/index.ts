import { fail } from '../../core/errors.js'
import type { TableResolver } from '../../core/source.js'
import type { Schema } from '../../core/types.js'
import { identifiedQuery, withoutSecrets } from '../identity.js'
import { checkQuery, type DbQuery } from '../sql/query.js'
import { type Engine, sharedDatabase } from '../sql/registry.js'

/** Where a ClickHouse server's HTTP interface is, or a client from `@clickhouse/client`. */
export type ClickhouseConnection =
  | {
      readonly url: string
      readonly username?: string | undefined
      readonly password?: string | undefined
      readonly database?: string | undefined
    }
  | { exec(params: { query: string }): Promise<unknown> }

const engine: Engine = {
  schemes: ['http', 'https'],
  accepts: (connection) => 'exec' in connection && typeof connection.exec === 'function',
  open: async (connection) => (await import('./database.js')).openClickhouse(connection),
}

/** The client itself, or a text that is the same for equal addresses. */
function identityOf(connection: ClickhouseConnection): string | object {
  if (typeof connection === 'object' && connection !== null) {
    if (engine.accepts(connection)) return connection
    const { url, username, password, database, ...rest } = connection as Exclude<
      ClickhouseConnection,
      { exec: unknown }
    >
    const areTexts = [url ?? 0, username, password, database].every(
      (part) => part === undefined || typeof part === 'string',
    )
    if (areTexts && Object.keys(rest).length === 0) return JSON.stringify({ url, username, password, database })
  }
  // The message leaves the connection out, since it may hold a password.
  fail(
    'INVALID_ARGUMENT',
    'scanClickhouse needs { url, username?, password?, database? } or, for other options, a client from @clickhouse/client.',
  )
}

/** The table that a query gives. Nothing is loaded or sent until it is resolved. */
export function clickhouseTable(query: DbQuery, connection: ClickhouseConnection, schema: Schema = {}): TableResolver {
  const identity = identityOf(connection)
  const scan = { query: checkQuery(query), overrides: new Map(Object.entries(schema)) }
  const place = () => {
    if (typeof identity !== 'string') return undefined
    const { url, username, database } = JSON.parse(identity) as Record<string, string>
    const address = withoutSecrets(url!)
    return address && [address, username, database]
  }
  return identifiedQuery(place, scan, async ({ signal }) =>
    (await sharedDatabase(identity, engine)).table(scan, signal),
  )
}
