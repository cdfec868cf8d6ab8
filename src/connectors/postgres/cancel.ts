import type { EventEmitter } from 'node:events'
import type { Duplex } from 'node:stream'
import pg from 'pg'
import type { DriverClient } from './connections.js'

/** The part of `pg.Connection` that its published types leave out. */
interface BareConnection extends EventEmitter {
  readonly stream: Duplex
  connect(portOrPath: number | string, host?: string): void
  requestSsl(): void
  cancel(processId: number | null, secretKey: number | null): void
}

const TIME_LIMIT_MS = 3000

export interface CancelRequest {
  /** Settles when the server has acted, after which the request cannot hit a later statement. */
  readonly done: Promise<void>
  /** Says that nothing more will be sent, for servers that do not hang up by themselves. */
  end(): void
}

/** Asks the server, on a connection outside any pool, to stop what `client` is running. */
export function requestCancel(client: DriverClient): CancelRequest {
  const { host, port, ssl, sslNegotiation } = client
  const connection = new pg.Connection({ ssl, sslNegotiation } as pg.ConnectionConfig) as unknown as BareConnection
  const hangUp = () => connection.stream.destroy()
  const timer = setTimeout(hangUp, TIME_LIMIT_MS)
  let sent = false
  const send = () => {
    sent = true
    connection.cancel(client.processID, client.secretKey)
  }
  connection.on('error', hangUp).on('sslconnect', send)
  connection.on('connect', () => {
    if (!ssl) send()
    else if (sslNegotiation !== 'direct') connection.requestSsl()
  })
  const done = new Promise<void>((resolve) => connection.once('end', resolve)).then(() => clearTimeout(timer))
  if (host.startsWith('/')) connection.connect(`${host}/.s.PGSQL.${port}`)
  else connection.connect(port, host)
  return { done, end: () => void (sent ? connection.stream.end() : hangUp()) }
}
