import { col, concat, lazyFrame, types } from 'downdraft'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'

const idsOf = async (frame, options) => (await frame.select('id').collect(options)).toColumns().id

function sortedIds(data, names, descending, nullsLast) {
  const compare = (a, b) => (a === null || b === null ? 0 : Number(a > b) - Number(a < b))
  return data.id.toSorted((a, b) => {
    for (const [i, name] of names.entries()) {
      const [x, y] = [data[name][a], data[name][b]]
      const nulls = Number(y === null) - Number(x === null)
      const order = (nullsLast ? -nulls : nulls) || (descending[i] ? compare(y, x) : compare(x, y))
      if (order !== 0) return order
    }
    return 0
  })
}

function table(length) {
  const id = Array.from({ length }, (_, row) => row)
  const noise = (row, salt) => (Math.imul(Math.imul(row + salt, 0x9e3779b1) >>> 7, 0x85ebca6b) >>> 8) / 2 ** 24
  const column = (salt, value) => id.map((row) => (row > 0 && noise(row, salt) < 0.1 ? null : value(noise(row, -salt))))
  return {
    id,
    few: column(1, (x) => Math.floor(x * 3)),
    float: column(2, (x) => x * 100 - 50.1),
    text: column(3, (x) => `name ${Math.floor(x * 500)}`),
    flag: column(4, (x) => x < 0.5),
    same: id.map(() => 7),
    rising: id.map((row) => row >> 2),
  }
}

test('a sort, and its first and last rows, match a stable comparison sort', async () => {
  const query = fc.record({
    length: fc.oneof(fc.integer({ min: 1, max: 50 }), fc.constant(3000)),
    names: fc.shuffledSubarray(['few', 'float', 'text', 'flag', 'same', 'id', 'rising'], {
      minLength: 1,
      maxLength: 3,
    }),
    flips: fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }),
    nullsLast: fc.boolean(),
    limit: fc.option(fc.nat(400)),
    batchSize: fc.constantFrom(7, 100, undefined),
  })
  await fc.assert(
    fc.asyncProperty(query, async ({ length, names, flips, nullsLast, limit, batchSize }) => {
      const data = table(length)
      const descending = flips.slice(0, names.length)
      const sorted = lazyFrame(data).sort(names, { descending, nullsLast })
      const all = sortedIds(data, names, descending, nullsLast)
      const [part, expected] =
        limit === null
          ? [sorted, all]
          : limit % 2
            ? [sorted.tail(limit), all.slice(-limit)]
            : [sorted.head(limit), all.slice(0, limit)]
      expect(await idsOf(part, { batchSize })).toEqual(expected)
    }),
    { seed: 3, numRuns: 120 },
  )
})

test.each([
  [types.float64, [1, Number.NaN, -0, Infinity, null, 0, Number.NaN, -1]],
  [types.float32, [0.1, Number.NaN, 0.1, 0.05, null, 0.2]],
  [types.string, ['é', '', 'z', '😀', null, '\uffff', 'Z', '']],
  [types.decimal(38, 1), ['1.5', '-99999999999999999999999.9', null, '99999999999999999999999.9', '1.5']],
  [types.uint64, [2n ** 64n - 1n, 0n, null, 2n ** 63n]],
  [types.binary, [Uint8Array.of(255), Uint8Array.of(), null, Uint8Array.of(0)]],
  [types.list(types.int64), [[1, 2], [], null, [1], [null]]],
  [types.null, [null, null, null]],
])('the first and last rows by %j are those of the whole sort', async (type, values) => {
  const x = [...values, ...values.toReversed()]
  const frame = lazyFrame({ id: [...x.keys()], x }, { schema: { x: type } })
  for (const descending of [false, true]) {
    const sorted = frame.sort('x', { descending })
    const all = await idsOf(sorted)
    for (const limit of [1, 3, 4]) {
      expect(await idsOf(sorted.head(limit), { batchSize: 1 })).toEqual(all.slice(0, limit))
      expect(await idsOf(sorted.tail(limit), { batchSize: 1 })).toEqual(all.slice(-limit))
    }
  }
})

test.each([false, true])('rows that ascend already sort as any others do, descending: %s', async (flip) => {
  const data = table(500)
  const cuts = [0, 1, 130, 130, 258, 500]
  const frame = concat(cuts.slice(1).map((end, i) => lazyFrame(data).slice(cuts[i], end - cuts[i])))
  const some = (await frame.collect()).lazy().filter(col('id').gt(20), col('id').lt(420))
  for (const names of [['rising'], ['rising', 'few']]) {
    const descending = names.map(() => flip)
    const all = sortedIds(data, names, descending, false).filter((id) => id > 20 && id < 420)
    const sorted = some.sort(names, { descending })
    const options = { batchSize: 7 }
    expect(await idsOf(sorted, options)).toEqual(all)
    for (const limit of [6, 90]) {
      expect(await idsOf(sorted.head(limit), options)).toEqual(all.slice(0, limit))
      expect(await idsOf(sorted.select('id').slice(-limit, 5), options)).toEqual(all.slice(-limit, 5 - limit))
    }
  }
})

test('a key may be an expression', async () => {
  const frame = lazyFrame({ id: [0, 1, 2], x: [-3, 1, -2] })
  expect(await idsOf(frame.sort(col('x').abs()))).toEqual([1, 2, 0])
})

test('no rows sort to no rows', async () => {
  expect(await idsOf(lazyFrame(table(5)).filter(col('float').gt(99)).sort('text'))).toEqual([])
})

test("the source's collation cannot run locally", async () => {
  const sorted = lazyFrame(table(5)).sort('text', { collation: 'source' })
  await expect(sorted.collect()).rejects.toMatchObject({ code: 'UNSUPPORTED' })
})

describe('over many key ranges', () => {
  const data = table(300_000)
  const frame = lazyFrame(data)
  test.each([[['float']], [['few', 'text']], [['same']], [['id']]])('by %j', async (names) => {
    const descending = names.map((_, i) => i === 0)
    const expected = sortedIds(data, names, descending, true)
    const sorted = frame.sort(names, { descending, nullsLast: true })
    for (const limit of [Infinity, 200_000, 1000]) {
      const ids = await idsOf(limit === Infinity ? sorted : sorted.head(limit))
      expect(ids.join() === expected.slice(0, limit).join(), `the first ${limit} rows`).toBe(true)
    }
    expect(await idsOf(sorted.tail(100))).toEqual(expected.slice(-100))
  })
})
