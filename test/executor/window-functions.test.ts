import { col, lazyFrame, types } from 'downdraft'
import { expect, test } from 'vitest'

const x = col('x')

async function evaluate(values, type, expr, options) {
  const frame = lazyFrame({ x: values }, { schema: { x: type } })
  return (await frame.select(expr).collect(options)).toColumns({ int64: 'bigint' }).x
}

const floats = (values, expr, options) => evaluate(values, types.float64, expr, options)
const valuesIn = (values) => values.filter((value) => value !== null)
const scattered = Array.from({ length: 3000 }, (_, i) => (i % 11 === 3 ? null : (i * 7919) % 1009))

function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

test.each([5, 70, 1300, 10_000])('windows of %i rows are whole across splits', async (size) => {
  const frames = scattered.map((_, i) => valuesIn(scattered.slice(Math.max(i - (size >> 1), 0), i + ((size + 1) >> 1))))
  const options = { center: true, minSamples: 1 }
  const run = (expr) => floats(scattered, expr, { batchSize: 16 })
  expect(await run(x.rollingSum(size, options))).toEqual(frames.map((frame) => frame.reduce((a, b) => a + b)))
  expect(await run(x.rollingMax(size, options))).toEqual(frames.map((frame) => Math.max(...frame)))
  const some = (values) => values.filter((_, i) => i % 37 === 0)
  expect(some(await run(x.rollingMedian(size, options)))).toEqual(some(frames).map(median))
  expect(await run(x.shift(-size, { fillValue: -1 }))).toEqual(
    scattered.map((_, i) => (i + size < scattered.length ? scattered[i + size] : -1)),
  )
})

test('a NaN, an infinity or a huge value leaves no trace in later windows', async () => {
  const values = [NaN, Infinity, 1e300, 1, 2, 4]
  expect((await floats(values, x.rollingSum(2))).slice(-2)).toEqual([3, 6])
  expect(await floats(values, x.rollingVar(2))).toEqual([null, NaN, NaN, Infinity, 0.5, 2])
  expect(await floats(values, x.rollingMax(2))).toEqual([null, NaN, Infinity, 1e300, 2, 4])
})

test('a large offset costs a variance no digits', async () => {
  const values = [1, 3, 5, 7, 9].map((value) => value + 1e15)
  expect(await floats(values, x.rollingVar(3))).toEqual([null, null, 4, 4, 4])
  expect(await floats(values, x.rollingStd(2, { ddof: 0 }))).toEqual([null, 1, 1, 1, 1])
})

test('integers stay exact, or the query fails', async () => {
  const most = 2n ** 63n - 1n
  const longs = (values, expr) => evaluate(values, types.int64, expr)
  expect(await longs([most, -1n, most], x.rollingSum(2))).toEqual([null, most - 1n, most - 1n])
  expect(await longs([most - 1n, most, 0n], x.cumMax())).toEqual([most - 1n, most, most])
  expect(await longs([3n, null, -(2n ** 60n) - 1n], x.cumProd())).toEqual([3n, null, -3n * (2n ** 60n + 1n)])
  expect(await evaluate([most + 5n, most + 2n], types.uint64, x.diff())).toEqual([null, -3n])
  await expect(longs([most, 1n], x.rollingSum(2))).rejects.toMatchObject({ code: 'OVERFLOW' })
  await expect(longs([most, 2n], x.cumProd())).rejects.toMatchObject({ code: 'OVERFLOW' })
})

test('ewmMean without adjustment is the plain recurrence', async () => {
  const smooth = x.ewmMean({ halfLife: 1, adjust: false, ignoreNulls: true, minSamples: 2 })
  expect(await floats([null, 8, 4, null, 2], smooth)).toEqual([null, null, 6, null, 4])
})

test('withRowIndex comes first and counts the rows at its place in the query', async () => {
  const frame = lazyFrame({ x: [5, 6, 7] })
  expect((await frame.withRowIndex('n', 1).filter(x.gt(6)).collect()).toRows()).toEqual([{ n: 3, x: 7 }])
  expect(Object.keys(await frame.withRowIndex().schema())).toEqual(['index', 'x'])
  await expect(frame.withRowIndex('x').schema()).rejects.toMatchObject({ code: 'DUPLICATE_COLUMN' })
})

test.each([
  [() => x.rollingMean(0), 'at least 1'],
  [() => x.rollingMean(2, { minSamples: 3 }), "at most the window's size"],
  [() => x.rollingSum(2, { ddof: 1 }), 'no option "ddof"'],
  [() => x.rollingMinBy('t', '1d', { closed: 'open' }), 'one of right'],
  [() => x.ewmMean({ span: 2, com: 1 }), 'exactly one'],
  [() => x.ewmMean({ span: 0.5 }), 'at least 1'],
  [() => x.shift(1.5), 'whole number'],
])('a wrong option is refused: %s', (make, message) => {
  expect(make).toThrow(message)
})

test('the first rows of input in reverse order keep their ties in order', async () => {
  const id = Array.from({ length: 5000 }, (_, i) => i)
  const frame = lazyFrame({ id, x: id.map((i) => Math.floor(i / 7)) })
  const top = await frame.sort('x', { descending: true }).head(5).collect({ batchSize: 64 })
  expect(top.toColumns().id).toEqual([4998, 4999, 4991, 4992, 4993])
})
