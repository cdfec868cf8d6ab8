import { col, date, defineSource, lazyFrame, scanDb, types } from 'downdraft'
import { executeOn, startWorker } from 'downdraft/cluster'
import { expect, test } from 'vitest'
import { decode, encode } from '../../src/cluster/codec.js'

// Nothing listens here, so each refusal comes before any connection.
const options = { redis: 'redis://127.0.0.1:1', dateColumn: 'day', timeUnit: 'monthly' }
const all = lazyFrame({ day: [date('2024-01-01')], key: ['a'], n: [1] })
const [lower, upper] = [col('day').gte(date('2024-01-01')), col('day').lt(date('2024-03-01'))]
const some = all.filter(lower, upper)
const returnType = types.int64
const add = (a, b) => a + b

test.each([
  ['no range', all, /no lower or upper bound/],
  ['no upper bound', all.filter(lower), /no upper bound/],
  ['no lower bound', all.filter(upper), /no lower bound/],
  ['a bound on one side of an or', all.filter(lower.and(upper).or(col('n').eq(1))), /no lower or upper bound/],
  ['a running sum', some.withColumns(col('n').cumSum()), /cumSum.* needs the rows of other slices/],
  ['a window by row count', some.withColumns(col('n').rollingMean(3)), /needs the rows of other slices/],
  ['a total on each row', some.withColumns(col('n').sum().over('key')), /needs the rows of other slices/],
  ['an open history', all.tsWithColumns(col('n').cumSum(), { indexCol: 'day', lookback: '1d' }), /has no bounds/],
  ['head', some.head(3), /head, tail and slice/],
  ['head before the filter', all.head(3).filter(lower, upper), /head, tail and slice/],
  ['a median', some.groupBy('key').agg(col('n').median()), /cannot be merged from partial results/],
  ['first in another order', some.groupBy('key').agg(col('n').first()), /Sort by "day"/],
  [
    'a median under a later date',
    some.groupBy('key').agg(col('n').median(), col('day').max()),
    /cannot be merged from partial results/,
  ],
  [
    'a median by week, with the filter before it',
    some.groupBy(col('day').dt.truncate('1w')).agg(col('n').median()),
    /no lower or upper bound.* as the last step.*cannot be merged/,
  ],
  [
    'a join with the first of unordered rows',
    some.join(all.unique().groupBy('key').agg(col('n').first().alias('any')), { on: 'key' }),
    /rows that have no order/,
  ],
  [
    'a running sum of totals, with the filter after it',
    all.groupBy('day').agg(col('n').sum()).sort('day').withColumns(col('n').cumSum()).filter(lower, upper),
    /no lower or upper bound.* earlier in the query.*because cumSum/,
  ],
  [
    'a filter after the top rows',
    all.groupBy('day').agg(col('n').sum()).sort('n').head(3).filter(lower, upper),
    /earlier in the query.*because head/,
  ],
  ['a fold', some.groupBy('key').agg(col('n').fold(0, add, { returnType })), /function of yours cannot be merged/],
  ['a function with no name', some.select(col('n').mapElements((n) => n, { returnType })), /sends no code/],
  ['an unknown column', lazyFrame({ days: [1] }), /"day"/],
  ['a column of numbers', lazyFrame({ day: [1] }), /date/],
  [
    'a custom source',
    defineSource({ name: 'memory', schema: { day: types.date }, async *read() {} }).filter(lower, upper),
    /cannot send the source/,
  ],
  [
    'a connection that has no name',
    scanDb("select date '2024-01-01' as day", 'duckdb::memory:').filter(lower, upper),
    /cannot send the source/,
  ],
])('refuses %s', async (_, frame, reason) => {
  await expect(executeOn(frame, options).collect()).rejects.toThrow(reason)
  await expect(executeOn(frame, options).explain()).rejects.toThrow(reason)
})

test('refuses too many slices', async () => {
  const ages = all.filter(col('day').isBetween(date('0001-01-01'), date('9999-01-01')))
  await expect(executeOn(ages, { ...options, timeUnit: 'daily' }).collect()).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
  })
})

test('an empty range needs no Redis', async () => {
  expect((await executeOn(some, options).filter(lower.not()).collect()).height).toBe(0)
})

test('checks its options, and shows no password', async () => {
  expect(() => executeOn(some, { ...options, timeUnit: 'weekly' })).toThrow(/daily, monthly, yearly/)
  expect(() => executeOn(some, { ...options, maxConcurrency: 0 })).toThrow(/at least 1/)
  expect(() => executeOn(some, { ...options, redis: 'http://:hush@a' })).toThrow(/^[^@]*$/)
  await expect(startWorker({ redis: options.redis, path: [] })).rejects.toThrow(/no option "path"/)
})

test('every kind of value travels as JSON, at any depth', () => {
  const values = [2n ** 100n, -0, Number.NaN, -Infinity, new Date(5), Buffer.from('é'), ['ref', 0], undefined, null]
  expect(decode(encode({ values }))).toEqual({ values })
  let deep = {}
  for (let i = 0; i < 20_000; i++) deep = { deep }
  expect(decode(encode(deep))).toHaveProperty('deep.deep')
  expect(() => encode({ add })).toThrow(/Only plain data/)
  const circle = { values }
  values.push(circle)
  expect(() => encode(circle)).toThrow(/holds itself/)
})
