import { col, date, datetime, lazyFrame, len } from 'downdraft'
import { describe, expect, test } from 'vitest'
import { listening, sources } from './support.js'

describe('debug', () => {
  test('reports the columns, with those that the predicate reads, the predicate and the limit', async () => {
    const { requests, listener } = listening()
    const frame = lazyFrame({ a: [1, 2, 3], b: [4, 5, 6], c: [7, 8, 9] })
    await frame.debug(listener).filter(col('a').gt(1)).select('b').collect()
    await frame.debug(listener).select('c', 'a').head(2).collect()
    await frame.debug(listener).filter(col('a').gt(1)).select('b').collect({ optimize: false })
    expect(requests).toEqual([
      { columns: ['a', 'b'], predicate: 'a > 1' },
      { columns: ['a', 'c'], limit: 2 },
      { columns: ['a', 'b', 'c'] },
    ])
  })

  test('states the predicate in the names of its own point', async () => {
    const { requests, listener } = listening()
    await lazyFrame({ a: [1] })
      .debug(listener)
      .rename({ a: 'b' })
      .filter(col('b').eq(1))
      .collect()
    expect(requests).toEqual([{ columns: ['a'], predicate: 'a = 1' }])
  })

  test('reports the keys of a filtered join, also for rows in memory', async () => {
    const { requests, listener } = listening()
    const right = lazyFrame({ x: [-1, -2, 3], z: [7, 8, 9] }).debug(listener)
    const result = await lazyFrame({ x: [1, 2, 3], y: [4, 5, 6] })
      .filteredJoin(right, { on: 'x' })
      .collect()
    expect(result.toRows()).toEqual([{ x: 3, y: 6, z: 9 }])
    expect(requests).toEqual([{ columns: ['x', 'z'], predicate: 'x in [1, 2, 3]' }])
  })

  test('reports once that nothing is wanted of a part that never runs', async () => {
    const { requests, listener } = listening()
    await lazyFrame({ a: [1] })
      .debug(listener)
      .head(0)
      .collect()
    expect(requests).toEqual([{ columns: [], predicate: 'false' }])
  })

  test('never changes the plan', async () => {
    const { trades, venues } = await sources()
    const query = (mark) =>
      mark(
        mark(mark(mark(mark(trades).filter(col('size').gt(1))).join(mark(venues), { on: 'venue' })).sort('id')).head(3),
      )
        .groupBy('rank')
        .agg(len())
        .explain()
    expect(await query((frame) => frame.debug(() => {}))).toBe(await query((frame) => frame))
  })
})

describe('declared history', () => {
  const day = (number) => date(`2025-01-0${number}`)
  const frame = lazyFrame({
    Date: [1, 2, 3, 4, 5].map(day),
    EventDate: [2, 3, 4, 5, 6].map(day),
    Value: [10, 20, 30, 40, 50],
  })
  const running = (input, lookback = '1d') =>
    input.tsWithColumns([col('Value').cumSum().alias('Sum')], { indexCol: 'Date', lookback, linkedCols: ['EventDate'] })
  const sums = async (query, options) => (await query.collect(options)).toColumns().Sum

  test.each([{}, { optimize: false }, { pushdown: false }])('is the same with %o', async (options) => {
    const query = running(frame, '3d').filter(col('EventDate').gte(day(5)))
    expect(await sums(query, options)).toEqual([90, 140])
  })

  test.each([
    [
      'a renamed index',
      (ts) =>
        ts
          .rename({ Date: 'd' })
          .sort('d')
          .filter(col('d').gte(day(4))),
      [70, 120],
    ],
    ['two ranges', (ts) => ts.filter(col('Date').isIn([day(1), day(5)])), [10, 100]],
    ['a datetime bound', (ts) => ts.filter(col('Date').gt(datetime('2025-01-04T12:00:00'))), [90]],
    ['an index and a linked bound', (ts) => ts.filter(col('Date').lte(day(4)), col('EventDate').gte(day(5))), [40]],
    ['another column', (ts) => ts.filter(col('Value').gte(50)), [150]],
    ['an "or" with another column', (ts) => ts.filter(col('Date').eq(day(5)).or(col('Value').lt(0))), [150]],
    ['a filter beyond a limit', (ts) => ts.head(9).filter(col('Date').eq(day(5))), [150]],
    ['a replaced index', (ts) => ts.withColumns(col('Value').alias('Date')).filter(col('Date').eq(50)), [150]],
    ['keys found at run time', (ts) => lazyFrame({ Date: [day(5)] }).filteredJoin(ts, { on: 'Date' }), [150]],
    ['a filter beyond a join', (ts) => ts.join(frame, { on: 'Date' }).filter(col('Date').eq(day(5))), [150]],
  ])('%s', async (_, finish, expected) => {
    expect(await sums(finish(running(frame)))).toEqual(expected)
    expect(await sums(finish(running(frame)), { optimize: false })).toEqual(expected)
  })

  test('asks the source for the widened range', async () => {
    const { requests, listener } = listening()
    await running(frame.debug(listener), '3d')
      .filter(col('EventDate').gte(day(5)))
      .collect()
    expect(requests[0].predicate).toBe('Date >= 2025-01-02')
  })
})
