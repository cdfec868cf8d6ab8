import { DuckDBInstance } from '@duckdb/node-api'

/** An in-memory DuckDB, in UTC, that never downloads an extension. */
export async function openDuckdb(threads = 1) {
  const instance = await DuckDBInstance.create(':memory:', {
    threads: String(threads),
    autoinstall_known_extensions: 'false',
  })
  const connection = await instance.connect()
  await connection.run(`set TimeZone = 'UTC'`)
  return {
    connection,
    rows: async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS(),
    close() {
      connection.closeSync()
      instance.closeSync()
    },
  }
}
