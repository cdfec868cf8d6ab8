import { mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { folderOf, freePort, type Server, startDaemon } from './server.js'

/** The server that DOWNDRAFT_REDIS_URL names, else one from local binaries. */
export async function startRedis(): Promise<Server | undefined> {
  const external = process.env.DOWNDRAFT_REDIS_URL
  if (external) return { url: external, kind: 'external', stop: async () => {} }
  const binaries = folderOf('redis-server')
  if (binaries === undefined) return undefined
  const port = await freePort()
  const url = `redis://127.0.0.1:${port}`
  const stop = await startDaemon({
    command: [join(binaries, 'redis-server'), '--bind', '127.0.0.1', '--port', String(port), '--save', ''],
    folder: mkdtempSync(join(tmpdir(), 'downdraft-redis-')),
    stopSignal: 'KILL',
    async ready() {
      const client = new Redis(url, { lazyConnect: true, retryStrategy: () => null }).on('error', () => {})
      await client.connect()
      client.disconnect()
    },
  })
  return { url, kind: 'local', stop }
}
