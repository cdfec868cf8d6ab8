// Vitest's global setup. It starts a server when the first test file asks for it, and stops them all at the end.
import { once } from 'node:events'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import type { TestProject } from 'vitest/node'
import { startClickhouse } from './clickhouse.js'
import { startMysql } from './mysql.js'
import { startPostgres } from './postgres.js'
import { startRedis } from './redis.js'
import { startS3 } from './s3.js'
import type { Server } from './server.js'
import { startTrino } from './trino.js'

/** A starter resolves to `undefined` where its server cannot be had. */
const starters = {
  clickhouse: startClickhouse,
  mysql: startMysql,
  postgres: startPostgres,
  redis: startRedis,
  s3: startS3,
  trino: startTrino,
} satisfies Record<string, () => Promise<Server | undefined>>

export type ServerName = keyof typeof starters

declare module 'vitest' {
  interface ProvidedContext {
    brokerPort: number
  }
}

export default async function serveServers(project: TestProject) {
  const running = new Set<Server>()
  const latest = new Map<ServerName, Promise<Server | undefined>>()
  const sockets = new Set<Socket>()

  async function start(name: ServerName) {
    const server = await starters[name]()
    if (server) running.add(server)
    return server
  }

  async function stop(server: Server) {
    if (running.delete(server)) await server.stop()
  }

  // Test files share a real server. An embedded one has a single session, so each file gets its own.
  async function lease(name: ServerName, released: Promise<unknown>) {
    const shared = (server?: Server) => (server && server.kind !== 'embedded' ? server : start(name))
    latest.set(name, latest.get(name)?.then(shared) ?? start(name))
    const server = await latest.get(name)
    if (server?.kind === 'embedded') released.then(() => stop(server))
    return server
  }

  const broker = createServer((socket) => {
    sockets.add(socket)
    const released = new Promise((resolve) => socket.on('close', resolve).on('error', resolve))
    socket.once('data', async (name) => {
      const answer = await lease(String(name) as ServerName, released).then(
        (server) => ({ server }),
        (error) => ({ error: String(error) }),
      )
      socket.write(JSON.stringify(answer))
    })
  }).listen(0, '127.0.0.1')
  await once(broker, 'listening')
  project.provide('brokerPort', (broker.address() as AddressInfo).port)

  return async () => {
    await Promise.allSettled(latest.values())
    await Promise.all([...running].map(stop))
    for (const socket of sockets) socket.destroy()
    broker.close()
  }
}
