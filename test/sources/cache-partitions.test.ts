import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { col, date, defineSource, diskCacheStore, lazyFrame, len, memoryCacheStore, scanDb, types } from 'downdraft'
import { recordingSource } from 'downdraft/testing'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'

const ROWS = {
  id: [6, 5, 4, 3, 2, 1],
  p: ['x', 'y', null, 'x', 'y', 'z'],
  a: [60, 50, 40, 30, 20, 10],
  b: ['f', 'e', 'd', 'c', 'b', 'a'],
}
const LAYOUT = { orderBy: 'id', partitionCols: 'p' }
const p = col('p')
const columns = async (frame, options?) => (await frame.collect(options)).toColumns()

function recorded(options = {}) {
  const source = recordingSource(lazyFrame(ROWS))
  /** The columns and row count of each read since the last call. */
  const asked = () => {
    const reads = source.reads.map((read) => `${read.columns.toSorted()} ${read.rows}`)
    source.reset()
    return reads
  }
  return { source, asked, cached: source.frame.cache({ ...LAYOUT, ...options }) }
}

function changing(rows, options = {}) {
  const state = { rows, reads: 0, next: () => {} }
  const frame = defineSource({
    name: 'changing',
    schema: { id: types.int64, p: types.string, a: types.int64, b: types.int64 },
    async *read() {
      state.reads++
      state.next()
      const id = state.rows.map(([id]) => id)
      yield { id, p: state.rows.map(([, p]) => p), a: id.map((n) => n * 10), b: id.map((n) => n * 100) }
    },
  })
  return { state, frame, cached: frame.cache({ ...LAYOUT, ...options }) }
}

function folder() {
  const path = mkdtempSync(join(tmpdir(), 'cache-'))
  onTestFinished(() => rmSync(path, { recursive: true }))
  return path
}

afterEach(() => vi.useRealTimers())

test('only the missing columns of the missing partitions are fetched', async () => {
  const { asked, cached } = recorded()
  expect(await columns(cached.filter(p.eq('x'), col('a').gt(30)).select('a'))).toEqual({ a: [60] })
  expect(asked()).toEqual(['a,id,p 2'])
  expect(await columns(cached.filter(p.isIn(['x', 'y'])).select('a'))).toEqual({ a: [20, 30, 50, 60] })
  expect(asked()).toEqual(['a,id,p 2'])
  expect(await columns(cached.filter(p.eq('y')).select('a', 'b'))).toEqual({ a: [20, 50], b: ['b', 'e'] })
  expect(asked()).toEqual(['b,id,p 2'])
  expect(await columns(cached.select('a'))).toEqual({ a: [10, 20, 30, 40, 50, 60] })
  expect(asked()).toEqual(['a,id,p 2'])
})

test('null partitions, empty partitions and unfiltered reads are fetched once', async () => {
  const { asked, cached } = recorded()
  const queries = [cached.filter(p.isNull()), cached.filter(p.eq('none')), cached]
  for (const query of queries) await query.collect()
  expect(asked()).toEqual(['a,b,id,p 1', 'a,b,id,p 0', 'a,b,id,p 5'])
  const results = await Promise.all([...queries, cached.filter(p.neq('x'))].map((query) => columns(query)))
  expect(results.map(({ id }) => id)).toEqual([[4], [], [1, 2, 3, 4, 5, 6], [1, 2, 5]])
  expect((await cached.select(len()).collect()).item()).toBe(6)
  expect(asked()).toEqual([])
})

test('two collects at once fill a shared store once', async () => {
  const { source, asked } = recorded()
  const path = folder()
  const frames = [0, 1].map(() => source.frame.cache({ ...LAYOUT, store: diskCacheStore(path), key: 'k' }))
  const [first, second] = await Promise.all(frames.map((frame) => columns(frame)))
  expect(first).toEqual(second)
  expect(asked()).toHaveLength(1)
})

test.each([
  [
    'other keys',
    [
      [1, 'x'],
      [4, 'x'],
      [3, 'y'],
    ],
  ],
  ['a partition less', [[3, 'y']]],
  [
    'a partition more',
    [
      [1, 'x'],
      [2, 'x'],
      [3, 'y'],
      [4, null],
    ],
  ],
])('columns line up when the source has %s', async (_, rows) => {
  const { state, cached } = changing([
    [1, 'x'],
    [2, 'x'],
    [3, 'y'],
  ])
  await cached.select('a').collect()
  state.rows = rows
  const ids = rows.map(([id]) => id).sort()
  expect(await columns(cached.select('a', 'b'))).toEqual({ a: ids.map((n) => n * 10), b: ids.map((n) => n * 100) })
})

test('columns line up over a source that changes on every read', async () => {
  const { state, cached } = changing([])
  state.next = () => (state.rows = [[state.reads, 'x']])
  await cached.select('a').collect()
  expect(await columns(cached.select('a', 'b'))).toEqual({ a: [30], b: [300] })
})

test('maxAge expires what was fetched', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  const { state, cached } = changing([[1, 'x']], { maxAge: '1h' })
  await cached.collect()
  state.rows = [[2, 'x']]
  vi.advanceTimersByTime(59 * 60_000)
  expect((await columns(cached)).id).toEqual([1])
  vi.advanceTimersByTime(2 * 60_000)
  expect((await columns(cached)).id).toEqual([2])
})

test('rebuild replaces the partitions that it reads, and ignore leaves the store alone', async () => {
  const shared = { ...LAYOUT, store: new Map(), key: 'k' }
  const { state, frame, cached } = changing(
    [
      [1, 'x'],
      [2, 'y'],
    ],
    shared,
  )
  await cached.collect()
  state.rows = [
    [4, 'y'],
    [3, 'x'],
  ]
  expect((await columns(frame.cache({ ...shared, mode: 'ignore' }))).id).toEqual([3, 4])
  expect((await columns(cached)).id).toEqual([1, 2])
  await frame
    .cache({ ...shared, mode: 'rebuild' })
    .filter(p.eq('x'))
    .select('a')
    .collect()
  expect(await columns(cached.select('a', 'b'))).toEqual({ a: [20, 30], b: [200, 300] })
})

test('frames share nothing by default, and a store keeps queries and layouts apart', async () => {
  const { source, asked, cached } = recorded()
  await cached.collect()
  await source.frame.cache(LAYOUT).collect()
  expect(asked()).toHaveLength(2)

  const shared = { store: new Map(), key: 'k' }
  const ids = async (frame, layout = LAYOUT) => (await columns(frame.cache({ ...layout, ...shared }))).id
  expect(await ids(source.frame.filter(col('a').gt(40)))).toEqual([5, 6])
  expect(await ids(source.frame.filter(col('a').gt(50)))).toEqual([6])
  expect(await ids(source.frame)).toEqual([1, 2, 3, 4, 5, 6])
  expect(await ids(source.frame, { orderBy: ['p', 'id'] })).toEqual([4, 3, 6, 2, 5, 1])
  await expect(changing([], { store: new Map() }).cached.collect()).rejects.toThrow(/"key" option/)
})

test('a store that is too small is asked again, and the answer is whole', async () => {
  const { asked, cached } = recorded({ store: memoryCacheStore({ maxBytes: 1000 }), key: 'k' })
  const expected = await columns(lazyFrame(ROWS).sort('id'))
  expect([await columns(cached), await columns(cached)]).toEqual([expected, expected])
  expect(asked().length).toBeGreaterThan(1)
})

test('a later filter does not change the values under tsWithColumns', async () => {
  const days = [1, 2, 3, 4].map((day) => date(`2025-01-0${day}`))
  const sums = lazyFrame({ day: days, x: [1, 2, 3, 4] }).tsWithColumns(col('x').cumSum().alias('sum'), {
    indexCol: 'day',
    lookback: '1d',
  })
  for (const mode of ['cache', 'rebuild', 'ignore']) {
    const cached = sums.cache({ orderBy: 'day', partitionCols: 'day', mode })
    expect((await columns(cached.filter(col('day').eq(days[3])))).sum).toEqual([10])
    expect((await columns(cached)).sum).toEqual([1, 3, 6, 10])
  }
})

test('the disk store is private, versioned and bounded, and survives damage', async () => {
  const path = folder()
  const { source, asked } = recorded()
  const read = () => columns(source.frame.cache({ ...LAYOUT, store: diskCacheStore(path), key: 'k' }))
  const expected = await read()
  expect([await read(), asked().length]).toEqual([expected, 1])

  const inner = join(path, 'downdraft-cache-v1')
  expect(statSync(inner).mode & 0o777).toBe(0o700)
  for (const name of readdirSync(inner)) {
    const bytes = readFileSync(join(inner, name))
    expect(bytes.readUInt32LE(8)).toBe(1)
    bytes[bytes.length - 1] ^= 1
    writeFileSync(join(inner, name), bytes)
    expect(await read()).toEqual(expected)
  }
  expect(asked().length).toBeGreaterThan(0)

  const small = diskCacheStore(path, { maxBytes: 3000 })
  for (const key of 'abcde') await small.set(key, new Uint8Array(1000))
  expect(readdirSync(inner).reduce((size, name) => size + statSync(join(inner, name)).size, 0)).toBeLessThan(3000)
})

test('nested, boolean and repeated values come back from disk as they were', async () => {
  const id = Array.from({ length: 70_000 }, (_, i) => i)
  const frame = lazyFrame({
    id,
    flag: id.map((n) => (n % 5 ? n % 2 === 0 : null)),
    text: id.map((n) => `t${n % 3}`),
    items: id.map((n) => [{ array: n }]),
  })
  const options = { orderBy: 'id', partitionCols: ['flag', 'text'], store: diskCacheStore(folder()), key: 'k' }
  await frame.cache(options).collect()
  const some = (rows) => columns(rows.filter(col('text').neq('t1'), col('id').mod(997).eq(0)))
  expect(await some(frame.cache(options))).toEqual(await some(frame))
})

test('bad options and failing stores are reported', async () => {
  const frame = lazyFrame({ id: [1], items: [[1]] })
  for (const bad of [{ mode: 'fresh' }, { maxAge: '-1d' }, { store: {} }, { partitionCols: 1 }]) {
    expect(() => frame.cache({ orderBy: 'id', ...bad })).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }))
  }
  await expect(frame.cache({ orderBy: 'id', partitionCols: 'items' }).collect()).rejects.toThrow(/cannot partition/)
  const store = { get() {}, set: () => Promise.reject(new Error('full')), delete() {} }
  await expect(frame.cache({ orderBy: 'id', store, key: 'k' }).collect()).rejects.toThrow(/"set" .* \(full\)/)
})

test('a warm store needs no database, and a new query sees new columns', async () => {
  const path = folder()
  const file = join(path, 'rows.db')
  const execute = (sql) => {
    const database = new Database(file)
    database.exec(sql)
    database.close()
  }
  const table = () => scanDb({ table: 't' }, `sqlite:${file}`)
  const read = (frame) => columns(frame.cache({ ...LAYOUT, store: diskCacheStore(path) }))
  execute(`create table t (id integer, p text) strict; insert into t values (2, 'x'), (1, null)`)
  const expected = { id: [1, 2], p: [null, 'x'] }
  expect(await read(table())).toEqual(expected)
  execute('alter table t rename to gone')
  expect(await read(table())).toEqual(expected)
  execute('alter table gone rename to t; alter table t add column n integer default 7')
  expect(await read(table().filter(p.eq('x')))).toEqual({ id: [2], p: ['x'], n: [7] })
})

test('a join fetches only the partitions of its keys', async () => {
  const { asked, cached } = recorded()
  const joined = lazyFrame({ p: ['z'] }).filteredJoin(cached, { on: 'p' })
  expect(await columns(joined.select('a'))).toEqual({ a: [10] })
  expect(asked()).toEqual(['a,id,p 1'])
})
