import type { Database, Statement } from 'better-sqlite3'
import { DowndraftError, messageOf } from '../../core/errors.js'
import { rowsOf } from './encode.js'
import type { Failure, WriteRequest } from './messages.js'
import { failureOf } from './session.js'

/** Statements with more values are no faster. */
const STATEMENT_VALUES = 1024
/** How long a writer waits for other connections to let go of the file. */
export const BUSY_MS = 30_000

export function writeFailureOf(error: unknown, source: string): Failure {
  const cause = { message: messageOf(error), code: (error as { code?: string }).code }
  if (error instanceof DowndraftError || cause.message === 'integer overflow') return failureOf(error, source)
  const failed = (code: Failure['code'], advice: string, retryable = false): Failure => ({
    message: `Writing ${source} failed: ${cause.message}. ${advice}`,
    code,
    retryable,
    cause,
  })
  if (/^SQLITE_(BUSY|LOCKED)/.test(cause.code ?? '')) {
    return failed('SINK_FAILED', 'Try again, or put the database in WAL mode, where readers block no writer.', true)
  }
  if (/^SQLITE_(CANTOPEN|NOTADB|READONLY)/.test(cause.code ?? '') || /directory does not exist/.test(cause.message)) {
    return failed('CONNECTION_FAILED', 'Check that the path after sqlite: names a database that you may write.')
  }
  const isMisfit = /^SQLITE_CONSTRAINT_(NOTNULL|DATATYPE)/.test(cause.code ?? '')
  return failed(isMisfit ? 'INVALID_VALUE' : 'SINK_FAILED', 'The table is unchanged.')
}

/** Answers the requests of one transaction after another. `close` ends each. */
export function writeSessionOn(open: () => Database) {
  let db: Database | undefined
  const inserts = new Map<string, Statement>()

  function insert(head: string, width: number, rows: number): Statement {
    const key = `${rows} ${head}`
    if (!inserts.has(key)) inserts.set(key, db!.prepare(`${head} ${Array(rows).fill(`(${Array(width).fill('?')})`)}`))
    return inserts.get(key)!
  }

  return (request: WriteRequest): unknown => {
    if (request.kind === 'close') {
      db?.close()
      db = undefined
      return inserts.clear()
    }
    db ??= open()
    switch (request.kind) {
      case 'run':
        return db.prepare(request.sql).run(request.params).changes
      case 'rows':
        return db.prepare(request.sql).safeIntegers().raw().all(request.params)
      case 'load': {
        const { head, batch, asText } = request
        const rows = rowsOf(batch.columns, asText)
        const most = Math.ceil(STATEMENT_VALUES / asText.length)
        for (let first = 0, count: number; first < batch.length; first += count) {
          count = batch.length - first < most ? 1 : most
          // The driver reads arguments faster than the items of an array.
          insert(head, asText.length, count).run(...rows(first, count))
        }
      }
    }
  }
}
