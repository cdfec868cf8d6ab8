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

test.each([
  [types.float64, (n) => n],
  [types.string, (n) => `text ${n}`],
  [types.list(types.int32), (n) => [n]],
])('one partition of %j gives what a keyed one does', async (type, make) => {
  const values = scattered.slice(0, 700).map((n, i) => (n === null || i < 20 || i % 300 > 130 ? null : make(n)))
  const frame = lazyFrame({ x: values, key: values.map(() => 1) }, { schema: { x: type } })
  const both = (fn) => [x[fn](), x[fn]({ reverse: true })]
  const sets = [
    [x.shift(3), x.shift(-130)],
    [x.shift(900)],
    [x.shift(0)],
    [x.forwardFill()],
    [x.backwardFill()],
    [x.forwardFill(), x.backwardFill()],
    ...both('cumCount').map((expr) => [expr]),
    ...(type.kind === 'list' ? [] : [...both('cumMin'), ...both('cumMax')].map((expr) => [expr])),
    ...(type.kind === 'float64' ? [[x.cumSum({ reverse: true }), x.backwardFill()]] : []),
  ]
  for (const exprs of sets) {
    const run = async (over, options) =>
      (await frame.withColumns(exprs.map((expr, i) => over(expr).alias(`out${i}`))).collect(options)).toColumns()
    const expected = await run((expr) => expr.over('key'))
    for (const batchSize of [13, undefined]) expect(await run((expr) => expr, { batchSize })).toEqual(expected)
  }
})

test('a row index carries into its high word', async () => {
  const offset = 2 ** 32 - 2
  const result = await lazyFrame({ x: [1, 2, 3, 4] })
    .withRowIndex('i', offset)
    .collect({ batchSize: 3 })
  expect(result.toColumns().i).toEqual([0, 1, 2, 3].map((row) => offset + row))
})

test.each([
  ['3h', types.datetime('ms')],
  ['1d', types.datetime('us', 'America/New_York')],
  ['1mo', types.datetime('ns', 'UTC')],
  ['2d', types.date],
])('windows of %s over ascending times are whole across splits', async (window, type) => {
  const hours = scattered.map((_, i) => (i > 900 && i < 1300 ? 300 : Math.floor(i / 3)))
  const t = hours.map((hour) => new Date(Date.UTC(2024, 9, 10, type === types.date ? hour - (hour % 24) : hour)))
  const frame = lazyFrame({ t, x: scattered }, { schema: { t: type, x: types.float64 } })
  const query = frame.select(x.rollingSumBy('t', window, { closed: 'both' }), x.rollingMinBy('t', '24h').alias('least'))
  expect((await query.collect({ batchSize: 8 })).toColumns()).toEqual((await query.collect()).toColumns())
})

test('a sum that is cut short at the edge of a split cannot overflow', async () => {
  const big = 2n ** 63n - 1n
  const values = Array.from({ length: 90 }, (_, i) => (i % 3 === 0 ? -big : big))
  const sums = await evaluate(values, types.int64, x.rollingSum(3, { minSamples: 1 }), { batchSize: 1 })
  expect(sums).toEqual(values.map((_, i) => [-big, 0n][i] ?? big))
})

test.each([
  [{ every: '1h', period: '5h' }, undefined],
  [{ every: '2h', period: '1d', offset: '30m', closed: 'right', label: 'right' }, 'UTC'],
  [{ every: '1d', period: '1w', label: 'datapoint' }, 'America/New_York'],
  [{ every: '1d', period: '2d', offset: '90m', closed: 'right' }, 'America/Havana'],
  [{ every: '1mo', period: '3mo', offset: '30d' }, undefined],
])('merged buckets of %j give what repeated rows do', async (options, zone) => {
  const t = scattered.map((n, i) => (n ? new Date(Date.UTC(2024, 1, 20, 0, (i % 2 ? n * 7 : n) * 30)) : null))
  const key = scattered.map((_, i) => ['a', 'b', null][i % 3])
  const frame = lazyFrame({ t, key, x: scattered.toReversed() }, { schema: { t: types.datetime('us', zone) } })
  const windows = frame.groupByDynamic('t', { ...options, groupBy: 'key' })
  const totals = ['sum', 'mean', 'max', 'count', 'nUnique'].map((fn) => x[fn]().alias(fn))
  const merged = windows.agg(totals)
  expect(await merged.explain()).toContain('bucket')
  // A median cannot be merged.
  const repeated = await windows.agg(totals, x.median()).collect()
  const { x: _, ...expected } = repeated.toColumns()
  expect((await merged.collect()).toColumns()).toEqual(expected)
})
