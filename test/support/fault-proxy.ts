import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { onTestFinished } from 'vitest'

/** `cut` resets a connection. `freeze` leaves it open but passes nothing on, not even a hang-up, as a lost host does. */
type Fault = 'cut' | 'freeze'
type Direction = 'toClient' | 'toServer'

interface Link {
  readonly client: Socket
  readonly server: Socket
  frozen: boolean
}

/** A loopback proxy before a test server, which breaks connections on demand. It ends with the test that makes it. */
export async function faultProxy(serverUrl: string) {
  const target = new URL(serverUrl)
  const links = new Set<Link>()
  const bytes = { toClient: 0, toServer: 0 }
  let planned: { fault: Fault | (() => void); direction: Direction; at: number } | undefined
  let freezesNew = false
  let accepted = 0

  function strike(link: Link, fault: Fault) {
    link.frozen = true
    if (fault === 'cut') for (const socket of [link.client, link.server]) socket.destroy()
    // What the client sends is thrown away, so that its hang-up is seen here.
    else link.client.resume()
  }

  function relay(link: Link, from: Socket, to: Socket, direction: Direction) {
    from.on('error', () => {})
    from.on('close', () => link.frozen || to.end())
    to.on('drain', () => link.frozen || from.resume())
    from.on('data', (chunk) => {
      if (link.frozen) return void (direction === 'toClient' && from.pause())
      bytes[direction] += chunk.length
      if (planned?.direction === direction && bytes[direction] > planned.at) {
        const { fault } = planned
        planned = undefined
        if (typeof fault !== 'function') return strike(link, fault)
        fault()
      }
      if (!to.write(chunk)) from.pause()
    })
  }

  const proxy = createServer({ noDelay: true }, (client) => {
    accepted++
    const server = connect({ port: Number(target.port), host: target.hostname, noDelay: true })
    const link = { client, server, frozen: freezesNew }
    links.add(link)
    relay(link, client, server, 'toServer')
    relay(link, server, client, 'toClient')
    client.on('close', () => {
      if (!link.frozen) server.destroySoon()
    })
  })
  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve))
  const strikeAll = (fault: Fault) => {
    for (const link of links) strike(link, fault)
  }
  onTestFinished(() => {
    strikeAll('cut')
    proxy.close()
  })

  const url = new URL(serverUrl)
  url.host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`
  return {
    /** The server's URL, by way of the proxy. */
    url: url.href,
    /** How much has passed each way. */
    bytes,
    /** How many connections were ever made. */
    accepted: () => accepted,
    /** How many the clients still hold. */
    open: () => [...links].filter(({ client }) => !client.destroyed).length,
    /** Resets the connections that there are. New ones work. */
    cut: () => strikeAll('cut'),
    /** Silences the connections that there are. New ones work. */
    freeze: () => strikeAll('freeze'),
    /** Silences new connections too, until `heal`. */
    blackHole() {
      freezesNew = true
      strikeAll('freeze')
    },
    heal() {
      freezesNew = false
      strikeAll('cut')
    },
    /** Strikes, once, the connection on which this many more bytes are exceeded. A function is called instead. */
    after(count: number, fault: Fault | (() => void), direction: Direction = 'toClient') {
      planned = { fault, direction, at: bytes[direction] + count }
    },
  }
}
