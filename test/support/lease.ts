import { once } from 'node:events'
import { connect } from 'node:net'
import { inject, test } from 'vitest'
import type { ServerName } from './servers/broker.js'
import type { Server } from './servers/server.js'

/** The named server, started if need be and kept until this test file ends; `undefined` where it cannot be had. */
export async function leaseServer(name: ServerName): Promise<Omit<Server, 'stop'> | undefined> {
  const socket = connect(inject('brokerPort'), '127.0.0.1')
  socket.write(name)
  const [answer] = await once(socket, 'data')
  socket.unref()
  const { server, error } = JSON.parse(String(answer))
  if (error) throw new Error(error)
  return server
}

/** `test`, or where `available` is false, a `test` that is reported as skipped with `howToGetIt`. */
export function testNeeding(available: boolean, howToGetIt: string) {
  return test.extend<{ requirement: undefined }>({
    requirement: [
      async ({ skip }, use) => {
        skip(!available, howToGetIt)
        await use(undefined)
      },
      { auto: true },
    ],
  })
}
