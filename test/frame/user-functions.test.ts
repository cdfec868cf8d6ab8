import { Float64, vectorFromArray } from 'apache-arrow'
import { coalesce, col, lazyFrame, len, struct, types, when } from 'downdraft'
import { describe, expect, test } from 'vitest'
import { columnsOf, evaluate, failure, recorded } from './support.js'

const int = { returnType: types.int64 }
const float = { returnType: types.float64 }
const add = (total, value) => total + value
const frame = lazyFrame({ k: ['a', 'b', 'a', 'b', 'a'], x: [1, 2, null, 4, 5], t: [5, 4, 3, 2, 1] })
const x = col('x')

function spy(fn = (value) => value) {
  const seen = []
  const watched = (value) => {
    seen.push(value)
    return fn(value)
  }
  return { seen, of: (expr) => expr.mapElements(watched, int) }
}

describe('mapElements', () => {
  test('skips nulls, and may give them', async () => {
    const halves = x.mapElements((value) => (value === 4 ? null : value / 2), float)
    expect(await evaluate(frame, halves)).toEqual([0.5, 1, null, null, 2.5])
  })

  test('takes and gives dates, lists and structs', async () => {
    const nested = lazyFrame({ s: [{ at: new Date(1000), tags: ['p', 'q'] }, null] })
    const returnType = types.list(types.datetime('us', 'UTC'))
    const dates = col('s').mapElements(({ at, tags }) => tags.map((_, i) => new Date(+at + i)), { returnType })
    expect(await evaluate(nested, dates)).toEqual([[new Date(1000), new Date(1001)], null])
  })

  test('loses no digit of a large integer', async () => {
    const large = lazyFrame({ x: [-(2n ** 40n), 2n ** 60n + 1n] })
    const exact = x.mapElements((value) => value + 1n, { ...int, values: { int64: 'bigint' } })
    expect(await evaluate(large, exact, { int64: 'bigint' })).toEqual([1n - 2n ** 40n, 2n ** 60n + 2n])
    await expect(evaluate(large, spy().of(x))).rejects.toMatchObject({ code: 'OVERFLOW' })
  })

  test('hands back what the function threw, and checks what it returned', async () => {
    const cause = new RangeError('no')
    const thrower = spy(() => {
      throw cause
    })
    await expect(evaluate(frame, thrower.of(x))).rejects.toMatchObject({ code: 'USER_FUNCTION_FAILED', cause })
    await expect(evaluate(frame, spy(() => 1.5).of(x))).rejects.toMatchObject(
      failure('INVALID_VALUE', expect.stringContaining('mapElements of x: 1.5 does not fit int64')),
    )
  })

  test.each([
    ['then', (f) => frame.select(when(x.gt(2)).then(f(x)).otherwise(0)), [4, 5]],
    ['otherwise', (f) => frame.select(when(x.gt(2)).then(0).otherwise(f(x))), [1, 2]],
    ['nested', (f) => frame.select(when(x.gt(1)).then(when(x.lt(5)).then(f(f(x))))), [2, 4, 2, 4]],
    ['and', (f) => frame.filter(x.gt(2).and(f(x).gt(0))), [4, 5]],
    ['or', (f) => frame.filter(x.gt(2).or(f(x).gt(0))), [1, 2]],
    ['coalesce', (f) => frame.select(coalesce(x, f(col('t')))), [3]],
    ['conditions', (f) => frame.filter(x.gt(2), f(col('t')).gt(0)), [2, 1]],
    ['a filter', (f) => frame.filter(x.gt(2)).select(f(x)), [4, 5]],
    ['an aggregate', (f) => frame.select(f(x.filter(x.gt(2))).sum()), [4, 5]],
    ['no reader', (f) => frame.withColumns(f(x)).select('k'), []],
    ['groups', (f) => frame.groupBy('k').agg(when(len().gt(2)).then(f(col('t').sum()))), [9]],
  ])('is guarded by %s', async (_, query, expected) => {
    for (const optimize of [true, false]) {
      const { seen, of } = spy()
      await query(of).collect({ optimize })
      if (optimize || expected.length > 0) expect(seen).toEqual(expected)
    }
  })

  test('lets filters and projections pass, which scan does not', async () => {
    for (const [expr, predicate] of [
      [spy().of(x), 't > 1'],
      [x.fold(0, add, int), 'undefined'],
    ]) {
      const source = recorded({ x: [1, 2], t: [1, 2], unused: [0, 0] })
      await source.frame.withColumns(expr).filter(col('t').gt(1)).select('x').collect()
      expect(String(source.requests[0].predicate)).toBe(predicate)
      expect(source.requests[0].columns).not.toContain('unused')
    }
    const later = frame.withColumns(x.scan(0, add, int)).filter(col('t').lt(3))
    expect((await columnsOf(later)).x).toEqual([7, 12])
  })

  test('stops soon after it is cancelled', async () => {
    const controller = new AbortController()
    const { seen, of } = spy(() => controller.abort() ?? 0)
    const query = lazyFrame({ x: new Int32Array(100_000) }).select(of(x))
    await expect(query.collect({ signal: controller.signal })).rejects.toMatchObject({ code: 'CANCELLED' })
    expect(seen.length).toBeLessThan(1000)
  })
})

describe('mapBatches', () => {
  const reverse = (values) => [...values].reverse()

  test('sees a whole column or group, nulls included', async () => {
    expect(await evaluate(frame, x.mapBatches(reverse, int))).toEqual([5, 4, null, 2, 1])
    expect(await evaluate(frame, x.mapBatches(reverse, int).over('k'))).toEqual([5, 4, null, 2, 1])
    const nulls = x.mapBatches(async (values) => values.nullCount, { ...int, returnsScalar: true })
    expect(await columnsOf(frame.groupBy('k').agg(nulls).sort('k'))).toEqual({ k: ['a', 'b'], x: [1, 0] })
  })

  test('sees batches where it is element-wise', async () => {
    const sizes = (values) => vectorFromArray(Array(values.length).fill(values.length), new Float64())
    const result = await frame.select(x.mapBatches(sizes, { ...int, elementwise: true })).collect({ batchSize: 2 })
    expect(result.toColumns().x).toEqual([2, 2, 2, 2, 1])
  })

  test('cannot change its input, or the number of rows', async () => {
    const sorted = col('t').mapBatches((values) => values.toArray().sort(), int)
    expect(await evaluate(frame, sorted)).toEqual([1, 2, 3, 4, 5])
    expect(await evaluate(frame, col('t'))).toEqual([5, 4, 3, 2, 1])
    const short = x.mapBatches(() => [1], int)
    await expect(evaluate(frame, short)).rejects.toMatchObject({ code: 'INVALID_VALUE' })
  })
})

describe('fold and scan', () => {
  const digits = (total, value) => total * 10 + value

  test('fold is an aggregate, beside others and on no rows', async () => {
    const exprs = [x.fold(9, digits, int), len()]
    expect(await columnsOf(frame.select(exprs))).toEqual({ x: [91245], len: [5] })
    expect(await columnsOf(frame.filter(x.gt(9)).select(exprs))).toEqual({ x: [9], len: [0] })
    expect(await columnsOf(frame.groupBy('k').agg(exprs).sort('k'))).toEqual({
      k: ['a', 'b'],
      x: [915, 924],
      len: [3, 2],
    })
  })

  test('fold takes a filter, and stands beside any aggregate', async () => {
    const exprs = [x.filter(col('t').lt(5)).fold(0, digits, int), col('t').median(), col('t').nUnique().alias('n')]
    const groups = frame.groupBy('k').agg(exprs).sort('k')
    expect(await columnsOf(groups)).toEqual({ k: ['a', 'b'], x: [5, 24], t: [3, 3], n: [3, 2] })
  })

  test('follow over() and its order', async () => {
    const [fold, scan] = [x.fold(0, digits, int), x.scan(0, digits, int)]
    expect(await evaluate(frame, scan.over('k'))).toEqual([1, 2, null, 24, 15])
    expect(await evaluate(frame, scan.over('k', { orderBy: 't' }))).toEqual([51, 42, null, 4, 5])
    expect(await evaluate(frame, fold.over('k', { orderBy: 't' }))).toEqual([51, 42, 51, 42, 51])
  })

  test('a state that is changed in place belongs to one group, and each row keeps its own value', async () => {
    const push = (list, value) => list.push(value) && list
    for (const initial of [[], () => []]) {
      const lists = x.scan(initial, push, { returnType: types.list(types.int64) }).over('k')
      expect(await evaluate(frame, lists)).toEqual([[1], [2], null, [2, 4], [1, 5]])
    }
  })

  test('a state may change its type, and output shapes the result', async () => {
    const lengths = x.scan(0, (state, value) => `${state}${value}`, { ...int, output: (text) => text.length })
    expect(await evaluate(frame, lengths)).toEqual([2, 3, null, 4, 5])
  })

  test("a struct's fields are separate arguments", async () => {
    const pairs = lazyFrame({ s: [{ a: 2, b: 3 }, { a: 1, b: null }, null, { a: 4, b: 5 }] })
    const dot = col('s').scan(0, (total, a, b) => total + a * b, int)
    expect(await evaluate(pairs, dot)).toEqual([6, null, null, 26])
    const gap = struct('t', 'x').fold(0, (total, t, value) => total + t - value, int)
    expect(await evaluate(frame, gap)).toEqual([0])
  })

  test('scan needs an order', async () => {
    const unordered = frame.groupBy('k').agg(x.sum())
    await expect(evaluate(unordered, x.scan(0, add, int))).rejects.toMatchObject({ code: 'ORDER_REQUIRED' })
  })

  test('collectFold and collectScan keep their state across batches and threads', async () => {
    const rows = 300_000
    const long = lazyFrame({ a: new Float64Array(rows).fill(1), b: Int32Array.from({ length: rows }, (_, i) => i) })
    const ascending = (last, a, b) => (b === last + a ? b : Number.NaN)
    expect(await long.collectFold(['a', col('b').add(1)], 0, ascending, { threads: 2 })).toBe(rows)
    const { scan } = (await long.collectScan(['a', 'b'], -1, ascending, float)).toColumns()
    expect(scan.filter((value, i) => value === i)).toHaveLength(rows)
    await expect(long.collectFold([], 0, add)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
  })
})
