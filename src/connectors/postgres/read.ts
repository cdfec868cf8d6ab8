import { cancellation, DowndraftError, throwIfCancelled } from '../../core/errors.js'
import type { Connections, Lease } from './connections.js'
import { connectionError, queryError } from './errors.js'
import { Exchange, type Statement } from './exchange.js'

export interface ReadContext {
  readonly connections: Connections
  /** Names what is read, in messages. */
  readonly source: string
  readonly signal: AbortSignal | undefined
}

/** The socket is paused while this many items wait for the consumer. */
const READ_AHEAD = 2
const STALL_CHECK_MS = 50
/** How long leaving a read waits for its connection to be given back. That goes on in the background afterwards. */
const LEAVE_MS = 1000

function acquire({ connections, source, signal }: ReadContext): Promise<Lease> {
  throwIfCancelled(signal)
  return new Promise((resolve, reject) => {
    const abort = () => reject(cancellation(signal!))
    signal?.addEventListener('abort', abort)
    connections
      .acquire()
      .then(
        (lease) => (signal?.aborted ? lease.release(false) : resolve(lease)),
        (cause) => reject(cause instanceof DowndraftError ? cause : connectionError(source, cause)),
      )
      .finally(() => signal?.removeEventListener('abort', abort))
  })
}

function within(milliseconds: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds)
    void work.then(() => resolve(clearTimeout(timer)))
  })
}

/**
 * Runs statements in one round trip, and yields what their callbacks emit, with back-pressure.
 *
 * A consumer that stalls may itself be waiting for this connection, as when it runs a query for each row. So while
 * the connection is wanted, a stalled read goes on into memory.
 */
export async function* read<Item>(
  context: ReadContext,
  plan: (emit: (item: Item) => void) => readonly Statement[],
): AsyncGenerator<Item> {
  const { signal, source } = context
  const items: Item[] = []
  let wake = () => {}
  let stallCheck: NodeJS.Timeout | undefined
  let yielding = false
  let finished = false

  const resume = () => {
    clearInterval(stallCheck)
    stallCheck = undefined
    exchange.resume()
  }
  const statements = plan((item) => {
    items.push(item)
    wake()
    yielding &&= lease.isWanted()
    if (items.length < READ_AHEAD || yielding || stallCheck) return
    exchange.pause()
    stallCheck = setInterval(() => {
      yielding = lease.isWanted()
      if (yielding) resume()
    }, STALL_CHECK_MS)
    if (!lease.sharedWithUser) stallCheck.unref()
  })
  const lease = await acquire(context)
  const exchange = new Exchange(lease, statements, () => wake())
  void exchange.finished.then(() => {
    finished = true
    resume()
    wake()
  })
  const stop = () => {
    exchange.stop()
    wake()
  }
  signal?.addEventListener('abort', stop)
  try {
    for (;;) {
      throwIfCancelled(signal)
      if (exchange.error !== undefined) throw queryError(source, exchange.error)
      if (items.length > 0) {
        stallCheck?.refresh()
        if (items.length <= READ_AHEAD) resume()
        yield items.shift()!
      } else if (finished) return
      else {
        await new Promise<void>((resolve) => {
          wake = resolve
        })
      }
    }
  } finally {
    signal?.removeEventListener('abort', stop)
    if (!finished) {
      exchange.stop()
      await within(LEAVE_MS, exchange.finished)
    }
  }
}

/** Runs statements whose callbacks keep what they need. */
export async function run(context: ReadContext, statements: readonly Statement[]): Promise<void> {
  await read(context, () => statements).next()
}
