import { setImmediate } from 'node:timers/promises'
import type { CompiledQuery, DatabaseConnection, QueryExecutor, UnknownRow } from 'kysely'
import { cancellation, DowndraftError, messageOf, throwIfCancelled } from '../core/errors.js'

const CHUNK_ROWS = 4096
/** A wait for a connection that lasts this long is taken to be a wait for one of our own paused streams. */
const PATIENCE_MS = 200

/** Rows in chunks, streamed where the driver can. Kysely has no way to ask, but such drivers say so when tried. */
async function* chunksOf(connection: DatabaseConnection, query: CompiledQuery): AsyncGenerator<UnknownRow[]> {
  let chunk: UnknownRow[] = []
  let started = false
  try {
    for await (const { rows } of connection.streamQuery<UnknownRow>(query, CHUNK_ROWS)) {
      started = true
      for (const row of rows) if (chunk.push(row) === CHUNK_ROWS) yield chunk.splice(0)
    }
  } catch (error) {
    const cannotStream = /stream|not (yet )?(implemented|supported)/i.test(messageOf(error))
    if (started || !cannotStream) throw error
    chunk = (await connection.executeQuery<UnknownRow>(query)).rows
  }
  for (let at = 0; at < chunk.length; at += CHUNK_ROWS) yield chunk.slice(at, at + CHUNK_ROWS)
}

/** Runs statements through one Kysely instance, which may have a single connection. */
export class KyselyReader {
  readonly #paused = new Set<() => void>()
  #starved = 0

  constructor(private readonly executor: QueryExecutor) {}

  /** Runs `work` on a connection. While it waits too long for one, streams read ahead, so that they give theirs up. */
  async #withConnection<Result>(work: (connection: DatabaseConnection) => Promise<Result>): Promise<Result> {
    const stopWaiting = this.#wait()
    try {
      return await this.executor.provideConnection((connection) => {
        stopWaiting()
        return work(connection)
      })
    } finally {
      stopWaiting()
    }
  }

  /** Runs `work`, which takes a connection by itself, once one has been seen to be free. */
  async whenFree<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.#withConnection(async () => {})
    return work()
  }

  /** Settles as `work` does, with a {@link DowndraftError}, or as soon as `signal` fires. */
  async attempt<Result>(work: Promise<Result>, source: string, signal: AbortSignal | undefined): Promise<Result> {
    let cancel = () => {}
    try {
      return await new Promise<Result>((resolve, reject) => {
        cancel = () => reject(cancellation(signal!))
        work.then(resolve, reject)
        throwIfCancelled(signal)
        signal?.addEventListener('abort', cancel)
      })
    } catch (cause) {
      if (cause instanceof DowndraftError) throw cause
      const message = `Reading ${source} failed: ${messageOf(cause)}. Check the query and the Kysely instance.`
      throw new DowndraftError(message, { code: 'SOURCE_FAILED', cause })
    } finally {
      signal?.removeEventListener('abort', cancel)
    }
  }

  async *read<Item>(
    query: CompiledQuery,
    decode: (rows: readonly UnknownRow[]) => Item,
    source: string,
    signal: AbortSignal,
  ): AsyncGenerator<Item> {
    const ready: Item[] = []
    let stopped = false
    let awaitsServer = true
    let arrived = () => {}
    let resume = () => {}
    const pump = this.#withConnection(async (connection) => {
      if (stopped) return
      for await (const rows of chunksOf(connection, query)) {
        awaitsServer = false
        ready.push(decode(rows))
        arrived()
        // A synchronous driver would otherwise never let a timer or a cancellation in.
        await setImmediate()
        if (ready.length > 1 && this.#starved === 0 && !stopped) {
          await new Promise<void>((resolve) => {
            resume = resolve
            this.#paused.add(resolve)
          })
          this.#paused.delete(resume)
        }
        if (stopped) return
        awaitsServer = true
      }
    })
    let finished = false
    const finish = () => {
      finished = true
      arrived()
    }
    const settled = pump.then(finish, finish)
    try {
      while (ready.length > 0 || !finished) {
        throwIfCancelled(signal)
        if (ready.length <= 1) resume()
        if (ready.length > 0) yield ready.shift()!
        else {
          const arrival = new Promise<void>((resolve) => {
            arrived = resolve
          })
          await this.attempt(arrival, source, signal)
        }
      }
      await this.attempt(pump, source, signal)
    } finally {
      stopped = true
      resume()
      // The caller may go on to close the connection.
      if (!awaitsServer) await settled
    }
  }

  #wait(): () => void {
    let counted = false
    const timer = setTimeout(() => {
      counted = true
      this.#starved++
      for (const resume of this.#paused) resume()
    }, PATIENCE_MS)
    return () => {
      clearTimeout(timer)
      if (counted) this.#starved--
      counted = false
    }
  }
}
