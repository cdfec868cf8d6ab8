import { col, date, lazyFrame, rangeOf, types, valuesOf } from 'downdraft'
import { expect, test, vi } from 'vitest'
import { columnsOf, recorded, rowsOf } from './support.js'

const abc = lazyFrame({ a: [1, 2, 3], b: [4, 5, 6], c: [7, 8, 9] })

test('debug reports the columns and the predicate that reach it', async () => {
  const seen = []
  const query = abc
    .debug((request) => seen.push(request))
    .filter(col('a').gt(1))
    .select('a', 'b')
  expect(await columnsOf(query)).toEqual({ a: [2, 3], b: [5, 6] })
  expect(seen.map(({ columns, predicate }) => [columns, String(predicate)])).toEqual([[['a', 'b'], 'a > 1']])
  expect(await columnsOf(abc.filter(seen[0].predicate).select('c'))).toEqual({ c: [8, 9] })
})

test('debug prints without a listener', async () => {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {})
  await abc.debug().filter(col('a').gt(1)).select('a', 'b').collect()
  expect(log.mock.calls).toEqual([['debug\n  columns: a, b\n  predicate: a > 1\n  limit: none']])
  log.mockRestore()
})

test('filteredJoin asks the right side for the keys of the left', async () => {
  const right = recorded({ x: [-1, -2, 3], z: [7, 8, 9] })
  const left = lazyFrame({ x: [1, 2, 3], y: [4, 5, 6] })
  expect(await rowsOf(left.filteredJoin(right.frame, { on: 'x' }))).toEqual([{ x: 3, y: 6, z: 9 }])
  expect(right.requests.map(({ predicate }) => String(predicate))).toEqual(['x in [1, 2, 3]'])

  expect(await rowsOf(left.filter(col('y').gt(6)).filteredJoin(right.frame, { on: 'x' }))).toEqual([])
  expect(right.requests).toHaveLength(1)
})

test('filteredJoin sends keys to a column of a narrower type', async () => {
  const right = recorded({ x: [1, 2] }, { x: types.int32 })
  expect(await rowsOf(lazyFrame({ x: [2, 2 ** 40] }).filteredJoin(right.frame, { on: 'x' }))).toEqual([{ x: 2 }])
  expect(valuesOf(right.requests[0].predicate, 'x')).toEqual([2])
})

const days = (...numbers) => numbers.map((day) => date(`2025-01-0${day}`))
const events = () =>
  recorded(
    { Date: days(1, 2, 3, 4, 5), EventDate: days(2, 3, 4, 5, 6), Value: [10, 20, 30, 40, 50] },
    { Date: types.date, EventDate: types.date },
  )
const running = col('Value').cumSum().alias('CumValue')
const history = { indexCol: 'Date', lookback: '3d', linkedCols: ['EventDate'] }

test.each([
  ['expressions', [running]],
  ['a function', (frame) => frame.withColumns(running)],
])('tsWithColumns of %s widens a later filter by its lookback', async (_, work) => {
  const { frame, requests } = events()
  const query = frame.tsWithColumns(work, history).filter(col('EventDate').gte(date('2025-01-05')))
  expect((await columnsOf(query)).CumValue).toEqual([90, 140])
  expect(rangeOf(requests[0].predicate, 'Date')).toMatchObject({ min: new Date('2025-01-02'), max: undefined })
})

test('each use of a tsWithColumns frame has its own range', async () => {
  const totals = events().frame.tsWithColumns([running], { indexCol: 'Date', lookback: '1d' })
  const on = (day) => totals.filter(col('Date').eq(day)).select('CumValue')
  const both = on('2025-01-02').join(on('2025-01-05'), { how: 'cross' })
  expect(await rowsOf(both)).toEqual([{ CumValue: 30, CumValue_right: 90 }])
})

test('after cache, a max and then a min read the source once', async () => {
  const { frame, requests } = recorded({ id: [1, 2, 3], x: [5, 7, 6] })
  const cached = frame.withColumns(col('x').mul(2).alias('twice')).cache({ orderBy: 'id' })
  expect((await cached.select(col('twice').max()).collect()).item()).toBe(14)
  expect((await cached.select(col('twice').min()).collect()).item()).toBe(10)
  expect(requests).toHaveLength(1)
})
