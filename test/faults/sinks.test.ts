import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { closeConnections, lazyFrame, scanCsv, scanDb, scanDelta, scanIpc, scanNdjson, scanParquet } from 'downdraft'
import { build } from 'esbuild'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { faultProxy } from '../support/fault-proxy.js'
import { postgresSchema, testOnRealPostgres } from '../support/postgres.js'
import { drain, LOST } from './support.js'

const { name, url, run } = await postgresSchema()
const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const root = mkdtempSync(join(tmpdir(), 'downdraft-faults-'))
// Inside the package, so that the bundle finds its dependencies.
const bundle = here(`../../dist/fault-writer-${process.pid}.mjs`)
beforeAll(() =>
  build({
    entryPoints: [here('../../src/index.ts')],
    outfile: bundle,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
  }),
)
afterAll(async () => {
  await closeConnections()
  for (const path of [bundle, root]) rmSync(path, { recursive: true })
})

const rows = (length) =>
  lazyFrame({ i: Float64Array.from({ length }, Math.random), k: Int32Array.from({ length }, (_, i) => i % 2) })
const ENDLESS = `select generate_series(1, 2000000000) + 0.5::float8 i, 1 k where '${name}' <> ''`
const filesBeside = (target) =>
  readdirSync(dirname(target), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name)
    .sort()

function writer(job, limits = '') {
  const args = [process.execPath, here('writer-process.mjs'), JSON.stringify({ bundle, ...job })]
  return promisify(execFile)('sh', ['-c', `${limits} exec "$@"`, 'sh', ...args])
}

describe.each([
  { title: 'sinkCsv', sink: 'sinkCsv', scan: scanCsv },
  { title: 'sinkNdjson', sink: 'sinkNdjson', scan: scanNdjson },
  { title: 'sinkIpc', sink: 'sinkIpc', scan: scanIpc },
  { title: 'sinkParquet', sink: 'sinkParquet', scan: scanParquet },
  { title: 'partitions', sink: 'sinkParquet', scan: scanParquet, options: { partitionBy: 'k' }, startsEmpty: true },
  { title: 'sinkDelta', sink: 'sinkDelta', scan: scanDelta, options: { mode: 'overwrite' } },
])('$title', ({ sink, scan, options = {}, startsEmpty }) => {
  /** The fault must leave the old rows and, unless it ends the process, no file. Then a rerun must succeed. */
  async function survives(fault, { kills = false } = {}) {
    const target = join(mkdtempSync(join(root, 'sink-')), 'target')
    if (!startsEmpty) await rows(3)[sink](target, options)
    const before = filesBeside(target)
    await fault(target)
    if (startsEmpty) await expect(drain(scan(target))).rejects.toThrow()
    else expect(await drain(scan(target))).toBe(3)
    if (!kills) expect(filesBeside(target)).toEqual(before)
    await rows(1000)[sink](target, options)
    expect(await drain(scan(target))).toBe(1000)
    // A table's leftovers are for its vacuum.
    if (sink !== 'sinkDelta') expect(filesBeside(target).filter((file) => /^[._]/.test(file))).toEqual([])
  }

  test('the writing process is killed', () =>
    survives(
      (target) => expect(writer({ sink, target, options, killAfter: 8 })).rejects.toMatchObject({ signal: 'SIGKILL' }),
      { kills: true },
    ))

  test('the system refuses to let the file grow', () =>
    survives(async (target) => {
      const { stdout } = await writer({ sink, target, options }, 'ulimit -f 200;')
      expect(JSON.parse(stdout)).toMatchObject({ code: 'SINK_FAILED', message: expect.stringContaining('larger than') })
    }))

  // Filling a real disk needs a mount of its own. A file system may report a lack of space as late as the flush.
  test('the disk turns out to be full', () =>
    survives(async (target) => {
      const handle = await open(bundle)
      await handle.close()
      const full = Object.assign(new Error('no space left on device'), { code: 'ENOSPC' })
      const sync = vi.spyOn(Object.getPrototypeOf(handle), 'sync').mockRejectedValue(full)
      onTestFinished(() => sync.mockRestore())
      await expect(rows(1000)[sink](target, options)).rejects.toThrow('the disk is full')
      sync.mockRestore()
    }))

  testOnRealPostgres.for(['is cut off', 'loses its backend', 'is cancelled'])('the source %s', (fault) =>
    survives(async (target) => {
      const proxy = await faultProxy(url)
      const controller = new AbortController()
      const endBackend = () =>
        run(`select pg_terminate_backend(pid) from pg_stat_activity where pid <> pg_backend_pid() and query like $1`, [
          `%'${name}' <>%`,
        ])
      const faults = { 'is cut off': 'cut', 'loses its backend': endBackend, 'is cancelled': () => controller.abort() }
      proxy.after(5e6, faults[fault])
      const writing = scanDb(ENDLESS, proxy.url)[sink](target, { ...options, signal: controller.signal })
      await expect(writing).rejects.toMatchObject(fault === 'is cancelled' ? { code: 'CANCELLED' } : LOST)
    }),
  )
})

test("after a kill, one of several reruns clears the write's own files away, and no others", async () => {
  const [target, options] = [join(root, 'rerun'), { partitionBy: 'k' }]
  await writer({ sink: 'sinkParquet', target, options, killAfter: 1 }).catch(() => {})
  mkdirSync(join(target, 'k=7'))
  writeFileSync(join(target, 'k=7', 'part-00000000.parquet'), 'half a file')
  const outcomes = await Promise.allSettled([1, 2, 3].map(() => rows(10).sinkParquet(target, options)))
  expect(outcomes.filter(({ status }) => status === 'fulfilled')).toHaveLength(1)
  expect(await drain(scanParquet(target))).toBe(10)

  const shared = join(root, 'shared')
  await writer({ sink: 'sinkParquet', target: shared, options, killAfter: 1 }).catch(() => {})
  writeFileSync(join(shared, 'notes.txt'), 'mine')
  await expect(rows(10).sinkParquet(shared, options)).rejects.toThrow('notes.txt')
})
