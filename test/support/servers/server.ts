import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export interface Server {
  readonly url: string
  /** Named by a `DOWNDRAFT_*_URL` variable, started from local binaries, or run inside this process. */
  readonly kind: 'external' | 'local' | 'embedded'
  stop(): Promise<void>
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), 'close')
  return port
}

/** The first folder, on the PATH or among `others`, that holds the program. */
export function folderOf(program: string, others: readonly string[] = []): string | undefined {
  return [...(process.env.PATH ?? '').split(delimiter), ...others].find((folder) => existsSync(join(folder, program)))
}

interface Daemon {
  readonly command: readonly string[]
  /** Removed when the server stops. */
  readonly folder: string
  readonly stopSignal: 'TERM' | 'QUIT' | 'KILL'
  readonly user?: { uid: number; gid: number } | undefined
  /** Rejects until the server answers. */
  ready(): Promise<unknown>
}

// The shell waits for its input to close, which also happens when this process is killed, so no server outlives it.
const SUPERVISOR = `signal=$1 folder=$2; shift 2
"$@" >"$folder/log" 2>&1 &
cat >/dev/null; kill -s "$signal" $!; wait; tail -n 20 "$folder/log"; rm -rf "$folder"`
const START_TIMEOUT_MS = 60_000

/** Runs a server program until the returned function is called or this process ends. */
export async function startDaemon({ command, folder, stopSignal, user, ready }: Daemon): Promise<() => Promise<void>> {
  const shell = spawn('sh', ['-c', SUPERVISOR, 'sh', stopSignal, folder, ...command], {
    ...user,
    cwd: folder,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  let log = ''
  shell.stdout.on('data', (chunk) => {
    log += chunk
  })
  const closed = once(shell, 'close')
  const stop = async () => {
    shell.stdin.end()
    await closed
  }

  const deadline = Date.now() + START_TIMEOUT_MS
  for (;;) {
    try {
      await ready()
      return stop
    } catch (cause) {
      if (Date.now() > deadline) {
        await stop()
        throw new Error(`${command[0]} did not start:\n${log}`, { cause })
      }
      await sleep(50)
    }
  }
}
