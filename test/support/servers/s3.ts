import { existsSync, mkdtempSync } from 'node:fs'
import { homedir, machine, tmpdir } from 'node:os'
import { join } from 'node:path'
import { freePort, type Server, startDaemon } from './server.js'

/** Where scripts/install-moto.sh puts it. */
const INSTALLED = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'downdraft', `moto-5.1-${machine()}`)

// moto checks `If-None-Match` and then writes, with no lock between, so it is given one request at a time.
const SERVE = `
import sys, threading
from moto.server import create_backend_app
from werkzeug.serving import run_simple
app, lock = create_backend_app('s3'), threading.Lock()
def serve(environ, respond):
    with lock:
        return list(app(environ, respond))
run_simple('127.0.0.1', int(sys.argv[1]), serve, threaded=True)`

/** The server that DOWNDRAFT_S3_URL names, else moto. The URL's user and password are the keys. */
export async function startS3(): Promise<Server | undefined> {
  const url = process.env.DOWNDRAFT_S3_URL
  if (url) return { url, kind: 'external', stop: async () => {} }
  if (!existsSync(join(INSTALLED, 'ready'))) return undefined
  const port = await freePort()
  const stop = await startDaemon({
    command: [
      'env',
      '-i',
      'AWS_EC2_METADATA_DISABLED=true',
      `PYTHONPATH=${join(INSTALLED, 'moto')}`,
      join(INSTALLED, 'python/bin/python'),
      '-c',
      SERVE,
      String(port),
    ],
    folder: mkdtempSync(join(tmpdir(), 'downdraft-s3-')),
    stopSignal: 'KILL',
    ready: async () => (await fetch(`http://127.0.0.1:${port}`)).text(),
  })
  return { url: `http://downdraft:downdraft-secret@127.0.0.1:${port}`, kind: 'local', stop }
}
