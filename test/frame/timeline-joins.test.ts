import { col, date, datetime, lazyFrame, types } from 'downdraft'
import { describe, expect, test } from 'vitest'
import { randomFrom } from '../property/random.js'
import { columnsOf, recorded } from './support.js'

const matched = async (left, right, options, type?) => {
  const schema = type ? { t: type } : {}
  const other = lazyFrame({ t: right, row: right.map((_, i) => i) }, { schema })
  return (
    await columnsOf(
      lazyFrame({ t: left }, { schema })
        .joinAsof(other, { on: 't', ...options })
        .select('row'),
    )
  ).row
}

describe('joinAsof', () => {
  test.each([
    ['backward', [3, null, 2, 2, null, 0]],
    ['forward', [null, 1, 1, 0, null, 0]],
    ['nearest', [3, 2, 2, 0, null, 0]],
  ])('%s orders the right side itself and settles ties', async (strategy, rows) => {
    expect(await matched([99, 0, 10, 15, null, 20], [20, 10, 10, 30, null], { strategy })).toEqual(rows)
  })

  test('tells apart integers that one float stands for', async () => {
    const big = 2n ** 62n
    expect(await matched([big + 1n, big + 2n, big + 4n], [big + 2n], { tolerance: 1 })).toEqual([null, 0, null])
    expect(await matched([-1n, 0n], [-big, big], { strategy: 'nearest' })).toEqual([0, 1])
    expect(await matched([big, big + 1n], [0n], { tolerance: big })).toEqual([0, null])
    expect(await matched([big - 1n, big], [0.5, 2 ** 62], {})).toEqual([0, 1])
  })

  test('puts NaN above every number', async () => {
    expect(await matched([NaN, Infinity, -0], [NaN, 0, Infinity], { tolerance: 0.5 })).toEqual([0, 2, 1])
  })

  test('reads a tolerance in the units of the column', async () => {
    const times = ['09:00:01.5', '09:00:01.500001'].map((time) => datetime(`2025-01-01T${time}`))
    expect(await matched(times, [datetime('2025-01-01T09:00:00')], { tolerance: '1s500ms' })).toEqual([0, null])
    expect(await matched([date('2025-01-02'), date('2025-01-03')], [date('2025-01-01')], { tolerance: '47h' })).toEqual(
      [0, null],
    )
    expect(await matched(['1.30', '1.31'], ['1.00'], { tolerance: 0.3 }, types.decimal(30, 2))).toEqual([0, null])
    await expect(matched(times, times, { tolerance: 5 })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
    await expect(matched(times, times, { tolerance: '1mo' })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
    await expect(matched(['a'], ['a'], {})).rejects.toMatchObject({ code: 'TYPE_MISMATCH' })
  })

  test('sends a filter on its keys to both sides, and keeps one on the right columns', async () => {
    const [left, right] = [recorded({ k: [1, 2], t: [5, 5] }), recorded({ key: [1, 1], at: [1, 2], v: [7, 0] })]
    const joined = left.frame.joinAsof(right.frame, { leftOn: 't', rightOn: 'at', byLeft: 'k', byRight: 'key' })
    expect(await columnsOf(joined.filter(col('k').eq(1), col('v').gt(0)))).toEqual({ k: [], t: [], at: [], v: [] })
    expect([left, right].map(({ requests }) => String(requests[0].predicate))).toEqual([
      'k = 1',
      'key = 1 and key in [1] and at <= 5',
    ])
    expect(await joined.explain()).toContain('as-of join backward from t to at by k = key')
  })
})

describe('joinBetween', () => {
  test('finds a covering interval after a later one has ended, and takes a null end as open', async () => {
    const intervals = lazyFrame({ from: [0, 4, 20], to: [10, 5, null], name: ['long', 'short', 'open'] })
    const joined = lazyFrame({ t: [7, 5, 11, 99] }).joinBetween(intervals, { on: 't', start: 'from', end: 'to' })
    expect((await columnsOf(joined)).name).toEqual(['long', 'short', null, 'open'])
  })

  test.each([7, 5000])('agrees with a nested loop in batches of %i', async (batchSize) => {
    const random = randomFrom(batchSize)
    const points = Array.from({ length: 500 }, () => ({ k: random.between(0, 3), t: random.between(0, 999) }))
    const intervals = Array.from({ length: 300 }, (_, id) => {
      const from = random.between(0, 999)
      return { id, k: random.between(0, 2), from, to: from + random.between(-2, random.chance(0.05) ? 400 : 9) }
    })
    const latestFirst = intervals.toSorted((a, b) => a.from - b.from).reverse()
    const expected = points.flatMap(({ k, t }) =>
      latestFirst.filter((each) => each.k === k && each.from <= t && t <= each.to).map((each) => ({ t, ...each })),
    )
    const options = { on: 't', start: 'from', end: 'to', by: 'k', how: 'inner', matches: 'all' }
    expect(
      (await lazyFrame(points).joinBetween(lazyFrame(intervals), options).collect({ batchSize })).toRows(),
    ).toEqual(expected)
  })
})

test.each([false, true])('an int64 key matches a float by exact value, with nullsEqual %s', async (nullsEqual) => {
  const whole = lazyFrame({ k: [1n, 2n ** 53n + 1n, 2n ** 53n, null], i: [0, 1, 2, 3] })
  const floats = lazyFrame({ k: [1.5, 1, 2 ** 53, NaN, null, 1e300], f: [0, 1, 2, 3, 4, 5] })
  const pairs = nullsEqual ? { i: [0, 2, 3], f: [1, 2, 4] } : { i: [0, 2], f: [1, 2] }
  expect(await columnsOf(whole.join(floats, { on: 'k', nullsEqual }).select('i', 'f').sort('i'))).toEqual(pairs)
  expect(await columnsOf(floats.join(whole, { on: 'k', nullsEqual }).select('i', 'f').sort('i'))).toEqual(pairs)
})

test('a full join can merge its keys', async () => {
  const joined = lazyFrame({ k: [1, 2], a: [1, 2] }).join(lazyFrame({ k: [2, 3], b: [2, 3] }), {
    on: 'k',
    how: 'full',
    coalesce: true,
  })
  expect(await columnsOf(joined.sort('k'))).toEqual({ k: [1, 2, 3], a: [1, 2, null], b: [null, 2, 3] })
})
