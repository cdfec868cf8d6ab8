import { type Protocol, readThrough, type ReadContext as WireContext } from '../wire/read.js'
import type { Connections, Lease } from './connections.js'
import { connectionError, queryError } from './errors.js'
import { Exchange, type Statement } from './exchange.js'

export interface ReadContext extends WireContext<Lease> {
  readonly connections: Connections
}

const protocol = (holding: boolean): Protocol<Lease, readonly Statement[]> => ({
  start: (lease, statements, onError) => new Exchange(lease, statements, onError, holding),
  connectionError,
  queryError,
})

/**
 * Runs statements in one round trip, and yields what their callbacks emit, with back-pressure. With `holding`, their
 * transaction stays open until the consumer leaves.
 */
export function read<Item>(
  context: ReadContext,
  plan: (emit: (item: Item) => void) => readonly Statement[],
  holding = false,
): AsyncGenerator<Item> {
  return readThrough(protocol(holding), context, plan)
}

/** Runs statements whose callbacks keep what they need. */
export async function run(context: ReadContext, statements: readonly Statement[]): Promise<void> {
  await read(context, () => statements).next()
}
