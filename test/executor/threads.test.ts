import { col, lazyFrame, len, struct } from 'downdraft'
import { expect, test } from 'vitest'

const ROWS = 600_000
const ids = Int32Array.from({ length: ROWS }, (_, i) => i)
const frame = lazyFrame({ id: ids, key: ids.map((i) => (i * 7919) % 150_000) })

test('a large filter keeps its order on several threads', async () => {
  const result = await frame.filter(col('id').mod(3).eq(0)).select('id').collect({ threads: 3 })
  expect(Array.from(result.toColumns().id)).toEqual(Array.from({ length: ROWS / 3 }, (_, i) => i * 3))
})

test('many groups are merged across threads', async () => {
  const groups = frame.groupBy('key').agg(len(), col('id').sum())
  const totals = groups.select(len().alias('groups'), col('len').max().alias('most'), col('id').sum())
  expect((await totals.collect({ threads: 2 })).toRows()).toEqual([
    { groups: 150_000, most: 4, id: (ROWS * (ROWS - 1)) / 2 },
  ])
})

test("a worker's failure rejects the query, and the next one works", async () => {
  const overflow = frame.select(col('id').mul(2n ** 44n))
  await expect(overflow.collect({ threads: 2 })).rejects.toMatchObject({ name: 'DowndraftError', code: 'OVERFLOW' })
  expect((await frame.select(col('id').max()).collect({ threads: 2 })).item()).toBe(ROWS - 1)
})

const endless = frame.join(frame, { how: 'cross' })

test('a query that would run for hours can be cancelled', async () => {
  const running = endless.select(col('id').add(col('key_right')).max()).collect({ signal: AbortSignal.timeout(200) })
  await expect(running).rejects.toMatchObject({ code: 'CANCELLED' })
})

test('workers wait for the reader, and stop when it leaves', async () => {
  for await (const batch of endless.iterBatches()) {
    expect(batch.numRows).toBeGreaterThan(0)
    // Another query shares the waiting workers.
    expect((await frame.select(col('id').min()).collect()).item()).toBe(0)
    break
  }
})

test('groups of a sorted key are whole, wherever the splits and batches end', async () => {
  const keys = Array.from({ length: 500 }, (_, i) => Math.floor(i ** 0.7))
  const stored = await lazyFrame({ key: keys }).collect({ batchSize: 37 })
  const expected = [...new Set(keys)].map((key) => ({ key, len: keys.filter((other) => other === key).length }))
  for (const source of [lazyFrame({ key: keys }), stored.lazy()]) {
    const groups = source.groupBy('key').agg(len()).sort('key')
    expect((await groups.collect({ batchSize: 2, threads: 2 })).toRows()).toEqual(expected)
  }
})

test.each([
  ['dense integers', (i) => i - 40_000],
  ['sparse integers', (i) => i * 2 ** 33 + (i % 3)],
  ['floats', (i) => (i === 7 ? Number.NaN : i / 4)],
  ['strings', (i) => `key ${i}`],
])("a join's %s filter a large scan without losing a match", async (_, keyOf) => {
  const large = lazyFrame({
    key: Array.from(ids.subarray(0, 80_000), (i) => (i % 11 ? keyOf(i) : null)),
    id: ids.slice(0, 80_000),
  })
  const wanted = [0, 1, 7, 22, 40_000, 79_999, 90_000]
  const joined = large.filter(col('id').neq(1)).join(lazyFrame({ key: [...wanted.map(keyOf), null] }), { on: 'key' })
  expect(await joined.explain()).toContain('in keys')
  expect(Array.from((await joined.sort('id').collect()).toColumns().id)).toEqual([7, 40_000, 79_999])
})

test.each([undefined, 13, 64])(
  'nulls, flags and nested values pass light steps in batches of %s',
  async (batchSize) => {
    const rows = Array.from({ length: 2000 }, (_, i) => ({
      flag: i % 7 === 0 ? null : i % 3 === 0,
      info: i % 5 === 0 ? null : { name: i % 4 === 0 ? null : `n${i}`, tags: [i, i + 1], on: i % 2 === 0 },
      id: i,
    }))
    const [flag, name] = [col('flag'), col('info').struct.field('name')]
    const light = lazyFrame(rows)
      .slice(3, 1990)
      .select('id', 'info', name.alias('name'), flag.not().or(name.isNull()), struct('id', 'flag').alias('both'))
    const expected = rows.slice(3, 1993).map(({ id, info, flag }) => ({
      id,
      info,
      name: info?.name ?? null,
      flag: info?.name == null || (flag === null ? null : !flag),
      both: { id, flag },
    }))
    expect((await light.collect({ batchSize, threads: 2 })).toRows()).toEqual(expected)
    // Beside a computed column, the others are cut into morsels and joined again.
    const computed = await light.withColumns(col('id').abs()).collect({ batchSize, threads: 2 })
    expect(computed.toRows()).toEqual(expected)
  },
)
