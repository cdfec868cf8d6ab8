import fs, { fstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { col, lazyFrame, len, types } from 'downdraft'
import { afterAll, afterEach, beforeEach, expect, test, vi } from 'vitest'
import { parseBytes } from '../../src/core/memory-limit.js'

const directory = mkdtempSync(join(tmpdir(), 'spill-'))
const disk = { open: new Set<number>(), opened: 0, room: Infinity }

// The real calls, counted, on a disk that can be made small.
const { openSync, closeSync, writeSync } = fs
Object.assign(fs, {
  openSync(path, ...rest) {
    const file = openSync(path, ...rest)
    if (!String(path).startsWith(directory)) return file
    disk.open.add(file)
    disk.opened++
    return file
  },
  closeSync(file) {
    disk.open.delete(file)
    closeSync(file)
  },
  writeSync(file, ...rest) {
    if (!disk.open.has(file)) return writeSync(file, ...rest)
    if (disk.room === 0) throw new Error('ENOSPC: no space left on device, write')
    const [bytes, offset, length, position] = rest
    const written = writeSync(file, bytes, offset, Math.min(length, disk.room), position)
    disk.room -= written
    return written
  },
})
syncBuiltinESMExports()

const ids = Float64Array.from({ length: 400_000 }, (_, i) => (i * 7919) % 400_009)
const frame = lazyFrame({ id: ids })
const TIGHT = { memoryLimit: '100kB', threads: 2 }
const QUERIES = Object.entries({
  sort: frame.sort('id'),
  aggregate: frame.groupBy('id').agg(len()),
  join: frame.join(frame.withColumns(col('id').alias('again')), { on: 'id', how: 'full' }),
})

beforeEach(() => {
  vi.stubEnv('TMPDIR', directory)
  Object.assign(disk, { opened: 0, room: Infinity })
})
afterEach(() => {
  vi.unstubAllEnvs()
  expect([...disk.open]).toEqual([])
  expect(readdirSync(directory)).toEqual([])
})
afterAll(() => rmSync(directory, { recursive: true }))

test.each(QUERIES)('a profile shows what a %s spills, and nothing spills under the limit', async (name, query) => {
  expect(`${await query.profile()}`).not.toContain('spilled')
  expect(disk.opened).toBe(0)
  const profile = await query.profile(TIGHT)
  const step = profile.operators.find(({ operator }) => operator === name)!
  expect(step.rows).toBe(ids.length)
  expect(step.spilledBytes).toBeGreaterThanOrEqual(ids.byteLength)
  expect(`${profile}`).toContain('spilled')
})

test.each(QUERIES)('the files of a %s are private and nameless, and go when the loop is left', async (_, query) => {
  for await (const _ of query.iterBatches({ ...TIGHT, batchSize: 1000 })) {
    expect(disk.open.size).toBe(1)
    for (const file of disk.open) expect(fstatSync(file)).toMatchObject({ nlink: 0, mode: 0o100600 })
    break
  }
})

test.each(QUERIES)('a cancelled %s closes its files', async (_, query) => {
  const controller = new AbortController()
  const timer = setInterval(() => disk.opened > 0 && controller.abort(), 0)
  const outcome = query.collect({ ...TIGHT, signal: controller.signal }).finally(() => clearInterval(timer))
  await expect(outcome).rejects.toMatchObject({ code: 'CANCELLED' })
})

test.each(QUERIES)('a full disk fails a %s clearly', async (_, query) => {
  disk.room = 2_000_001
  await expect(query.collect(TIGHT)).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(/could not spill to .*spill-.*no space left.*TMPDIR/),
  })
})

test('a failure in a later step closes the files', async () => {
  const failing = frame.sort('id').select(col('id').cast(types.int8))
  await expect(failing.collect(TIGHT)).rejects.toThrow(/int8/)
  expect(disk.opened).toBeGreaterThan(0)
})

test('a result too large to collect is refused long before its end', async () => {
  const huge = frame.join(frame.select(col('id').alias('other')).head(100_000), { how: 'cross' })
  await expect(huge.collect({ memoryLimit: '70MB' })).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(/more than 70 MB.*sinkParquet.*iterBatches/),
  })
})

test('sizes are read in decimal and binary units', () => {
  expect(['512MB', '1.5 gb', '2GiB', '10B', '4KiB'].map(parseBytes)).toEqual([512e6, 1.5e9, 2 ** 31, 10, 4096])
})

test.each([0, -1, Number.NaN, '', '512', 'lots', '-1MB', null])(
  'a memoryLimit of %o is refused',
  async (memoryLimit) => {
    await expect(frame.collect({ memoryLimit } as never)).rejects.toThrow(/"memoryLimit".*512MB/)
  },
)
