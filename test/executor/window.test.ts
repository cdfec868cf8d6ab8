import { col, datetime, lazyFrame, types } from 'downdraft'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'

async function evaluate(frame, expr, runOptions, valueOptions) {
  return (await frame.select(expr.alias('out')).collect(runOptions)).toColumns(valueOptions).out
}

const sum = (values) => values.reduce((total, value) => total + value, 0)
const valuesOf = (rows) => rows.map((row) => row.x).filter((x) => x !== null)

test('windows match their definitions', async () => {
  const orNull = (values) => fc.option(values, { freq: 6 })
  const row = fc.record({
    key: orNull(fc.constantFrom('a', 'b', 'c')),
    x: orNull(fc.integer({ min: -1000, max: 1000 })),
    t: orNull(fc.integer({ min: -20, max: 20 }).map((seconds) => new Date(seconds * 500))),
  })
  const schema = { key: types.string, x: types.int64, t: types.datetime('ns', 'UTC') }
  const time = (row) => row.t?.getTime() ?? -Infinity
  const rows = fc.array(row, { minLength: 1, maxLength: 80, size: 'max' })
  await fc.assert(
    fc.asyncProperty(rows, fc.constantFrom(1, 7, undefined), async (rows, batchSize) => {
      const frame = lazyFrame(rows, { schema })
      const check = async (expr, definition) => {
        const expected = rows.map((row) => {
          const peers = rows.filter(({ key }) => key === row.key)
          return definition(row, peers)
        })
        expect(await evaluate(frame, expr, { batchSize })).toEqual(expected)
      }
      const running = (row, peers) => (row.x === null ? null : sum(valuesOf(peers.slice(0, peers.indexOf(row) + 1))))
      const byTime = (peers) => peers.toSorted((a, b) => time(a) - time(b) || 0)
      const rolling = (row, peers) => {
        const values = valuesOf(peers.filter((peer) => time(peer) > time(row) - 2500 && time(peer) <= time(row)))
        return values.length === 0 ? null : sum(values) / values.length
      }
      const x = col('x')
      await check(x.cumSum(), (row) => running(row, rows))
      await check(x.cumSum().over('key'), running)
      await check(x.cumSum().over('key', { orderBy: 't' }), (row, peers) => running(row, byTime(peers)))
      await check(x.sum().over('key'), (_, peers) => sum(valuesOf(peers)))
      await check(x.last().over('key', { orderBy: 't' }), (_, peers) => byTime(peers).at(-1).x)
      await check(x.rollingMeanBy('t', '2500ms'), (row) => rolling(row, rows))
      await check(x.rollingMeanBy('t', '2500ms').over('key'), rolling)
    }),
    { seed: 4, numRuns: 40 },
  )
})

test('a large keyed window comes back in input order', async () => {
  const length = 400_000
  const keys = 1000
  const id = Array.from({ length }, (_, row) => row)
  const frame = lazyFrame({ id, key: id.map((row) => `key ${row % keys}`), back: id.map((row) => -row) })
  const result = await frame
    .withColumns(
      col('id').cumSum().over('key', { orderBy: 'back' }).alias('rest'),
      col('id').last().over('key', { orderBy: 'back' }).alias('least'),
    )
    .collect()
  const rest = [...id]
  for (let row = length - keys - 1; row >= 0; row--) rest[row] += rest[row + keys]
  const out = result.toColumns()
  expect(id.find((row) => out.id[row] !== row || out.rest[row] !== rest[row] || out.least[row] !== row % keys)).toBe(
    undefined,
  )
})

test('running sums and aggregates span a large input', async () => {
  const id = Array.from({ length: 300_000 }, (_, row) => row)
  const frame = lazyFrame({
    id,
    one: id.map(() => 1),
    few: id.map((row) => row % 3),
    pair: id.map((row) => row % 150_000),
  })
  const wrongRow = async (expr, expected) => {
    const values = await evaluate(frame, expr)
    return id.find((row) => values[row] !== expected(row))
  }
  expect(await wrongRow(col('one').cumSum().over('few'), (row) => Math.floor(row / 3) + 1)).toBeUndefined()
  expect(await wrongRow(col('id').min().over('few'), (row) => row % 3)).toBeUndefined()
  expect(await wrongRow(col('id').min().over('pair'), (row) => row % 150_000)).toBeUndefined()
})

describe('cumSum', () => {
  const sums = (x, type) =>
    evaluate(lazyFrame({ x }, { schema: { x: type } }), col('x').cumSum(), {}, { int64: 'bigint' })
  const nines = '9'.repeat(38)

  test.each([
    [types.int8, [127, 127], [127n, 254n]],
    [types.boolean, [true, null, false, true], [1n, null, 1n, 2n]],
    [types.int64, [2n ** 63n - 2n, 1n, -(2n ** 63n)], [2n ** 63n - 2n, 2n ** 63n - 1n, -1n]],
    [types.uint64, [2n ** 63n, 2n ** 63n - 1n], [2n ** 63n, 2n ** 64n - 1n]],
    [types.float32, [0.5, null, 0.25], [0.5, null, 0.75]],
    [types.decimal(4, 2), ['99.99', '-0.09', '-10'], ['99.99', '99.90', '89.90']],
    [types.decimal(38, 0), [nines, `-${nines}`, `-${nines}`], [nines, '0', `-${nines}`]],
  ])('is exact for %j', async (type, values, expected) => {
    expect(await sums(values, type)).toEqual(expected)
  })

  test.each([
    [types.int64, [2n ** 63n - 1n, 1n, -5n]],
    [types.int64, [-(2n ** 63n), -1n]],
    [types.uint64, [2n ** 64n - 1n, 1n]],
    [types.decimal(38, 0), [nines, '1']],
    [types.decimal(38, 0), [`-${nines}`, `-${nines}`]],
  ])('fails where %j overflows', async (type, values) => {
    await expect(sums(values, type)).rejects.toMatchObject({ code: 'OVERFLOW' })
  })
})

describe('rollingMeanBy', () => {
  const means = (t, x, window, type, options) =>
    evaluate(lazyFrame({ t, x }, { schema: { t: type } }), col('x').rollingMeanBy('t', window, options))
  const days = (count) => Array.from({ length: count }, (_, day) => new Date(day * 86_400_000))
  const instants = (...texts) => texts.map((text) => new Date(text))
  const utc = types.datetime('us', 'UTC')

  test.each([Number.NaN, Infinity, 1e300])('forgets %d once it leaves the window', async (odd) => {
    expect(await means(days(5), [1, odd, 1, 2, 4], '2d', types.date)).toEqual([1, odd / 2, odd / 2, 1.5, 3])
  })

  test('needs minSamples values', async () => {
    const expected = [null, 2, 2, null]
    expect(await means(days(4), [1, 3, null, null], '3d', utc, { minSamples: 2 })).toEqual(expected)
  })

  test("follows an edge that moves back at a month's end", async () => {
    const t = instants('2025-02-28T12:00Z', '2025-03-30T23:00Z', '2025-03-31T01:00Z')
    expect(await means(t, [1, 2, 6], '1mo', utc)).toEqual([1, 2, 3])
  })

  test("counts days on the zone's clock", async () => {
    const t = instants('2025-03-29T10:30Z', '2025-03-30T10:00Z')
    const paris = types.datetime('ms', 'Europe/Paris')
    expect(await means(t, [1, 3], '1d', paris)).toEqual([1, 3])
    expect(await means(t, [1, 3], '24h', paris)).toEqual([1, 2])
  })

  test('tells nanoseconds apart', async () => {
    const t = ['2024-01-01T00:00:00.000000001', '2025-01-01T00:00:00', '2025-01-01T00:00:00.000000001']
    const times = t.map((text) => datetime(text))
    expect(await means(times, [1, 3, 5], '366d', types.datetime('ns'))).toEqual([1, 2, 4])
  })
})
