import { col, concat, date, lazyFrame, len, lit, types } from 'downdraft'
import { describe, expect, test } from 'vitest'
import { columnsOf, failure, recorded } from './support.js'

describe('explode', () => {
  const lists = lazyFrame({ id: [1, 2, 3, 4], a: [[1, 2], [], null, [3]], b: [['x', 'y'], null, [], ['z']] })

  test.each([1, 2, 1000])('gives a row for each item, and a null for none, in batches of %i', async (batchSize) => {
    expect((await lists.explode('a', 'b').collect({ batchSize })).toColumns()).toEqual({
      id: [1, 1, 2, 3, 4],
      a: [1, 2, null, null, 3],
      b: ['x', 'y', null, null, 'z'],
    })
  })

  test('keeps its rows where no item is read, and filters on either side', async () => {
    expect(await columnsOf(lists.explode('a').select(len()))).toEqual({ len: [5] })
    const filtered = lists.explode('a').filter(col('a').gt(1), col('id').lt(4))
    expect(await columnsOf(filtered.select('id', 'a'))).toEqual({ id: [1], a: [2] })
  })

  test('refuses lists of different lengths, and other types', async () => {
    const uneven = lazyFrame({ a: [[1, 2]], b: [[1]] })
    await expect(uneven.explode('a', 'b').collect()).rejects.toMatchObject({ code: 'INVALID_VALUE' })
    await expect(lists.explode('id').collect()).rejects.toMatchObject({ code: 'TYPE_MISMATCH' })
  })
})

test.each([
  ['first', [1, 2, 3]],
  ['last', [3, 4, 5]],
  ['none', [3]],
])('unique keeps the %s of equal rows, in order', async (keep, v) => {
  const frame = lazyFrame({ v: [1, 2, 3, 4, 5], k: ['a', null, 'b', null, 'a'] })
  expect((await columnsOf(frame.unique({ subset: 'k', keep, maintainOrder: true }))).v).toEqual(v)
})

describe('concat', () => {
  test('matches columns by name and widens their types', async () => {
    const frames = [lazyFrame({ a: [1], b: ['x'] }), lazyFrame({ c: [true], a: [2.5] })]
    expect(await columnsOf(concat(frames, { how: 'diagonal' }))).toEqual({
      a: [1, 2.5],
      b: ['x', null],
      c: [null, true],
    })
    await expect(concat(frames).collect()).rejects.toMatchObject(
      failure('COLUMN_NOT_FOUND', expect.stringContaining('diagonal')),
    )
  })

  test('hands filters, columns and limits to its branches, and never reads one that is ruled out', async () => {
    const sources = [0, 1, 2].map((i) => recorded({ a: [i, i + 10], b: [0, 0] }))
    const all = concat(sources.map(({ frame }, i) => frame.withColumns(lit(i).alias('part'))))
    expect(await columnsOf(all.filter(col('part').gt(0), col('a').gt(5)).select('a'))).toEqual({ a: [11, 12] })
    expect(sources.map(({ requests }) => requests.map(({ columns, predicate }) => `${columns}: ${predicate}`))).toEqual(
      [[], ['a: a > 5'], ['a: a > 5']],
    )
    expect(await columnsOf(all.select('a').head(1))).toEqual({ a: [0] })
    expect(sources[0].requests[0].limit).toBe(1)
    expect(await columnsOf(all.filter(col('part').eq(9)))).toEqual({ a: [], b: [], part: [] })
  })

  test('takes thousands of frames, at once or one by one', async () => {
    const frames = Array.from({ length: 2000 }, (_, i) => lazyFrame({ a: [i] }))
    for (const all of [concat(frames), frames.reduce((sofar, frame) => concat([sofar, frame]))]) {
      expect((await columnsOf(all.select(col('a').cumSum()).slice(-1))).a).toEqual([1_999_000])
    }
  })
})

describe('pivot', () => {
  const sales = lazyFrame({ shop: ['a', null, 'a', null, 'c'], q: [1, 1, 2, null, 9], n: [10, 20, 30, 40, 50] })

  test('keeps null index keys, null labels and index rows without any of the labels', async () => {
    const wide = sales.pivot('q', [1, 2, null], { index: 'shop', maintainOrder: true })
    expect(await columnsOf(wide)).toEqual({
      shop: ['a', null, 'c'],
      1: [10, 20, null],
      2: [30, null, null],
      null: [null, 40, null],
    })
    expect(await columnsOf(wide.select('shop', '2'))).toEqual({ shop: ['a', null, 'c'], 2: [30, null, null] })
    expect(await columnsOf(wide.select(len()))).toEqual({ len: [3] })
  })

  test('needs an aggregate for two rows in one cell', async () => {
    const options = { index: [], values: 'n' }
    await expect(sales.pivot('q', [1], options).collect()).rejects.toMatchObject(
      failure('INVALID_VALUE', expect.stringContaining('"aggregate"')),
    )
    expect(await columnsOf(sales.pivot('q', [1, 3], { ...options, aggregate: 'sum' }))).toEqual({ 1: [30], 3: [0] })
  })

  test('names outputs after dates, and after the column where there are several', async () => {
    const day = date('2025-01-05')
    const wide = lazyFrame({ day: [day], x: [1], y: ['b'] }).pivot('day', [day], { index: [] })
    expect(await columnsOf(wide)).toEqual({ 'x_2025-01-05': [1], 'y_2025-01-05': ['b'] })
  })

  test('is undone by unpivot, with hundreds of outputs on several threads', async () => {
    const n = Int32Array.from({ length: 60_000 }, (_, i) => i)
    const long = lazyFrame({ id: n.map((i) => i / 300), k: n.map((i) => i % 300), n })
    const back = long.pivot('k', [...n.subarray(0, 300)], { index: 'id' }).unpivot({ index: 'id' })
    const right = back.filter(col('id').mul(300).add(col('variable').cast(types.int64)).eq(col('value'))).select(len())
    expect((await right.collect({ batchSize: 2000, threads: 2 })).item()).toBe(60_000)
  })
})

test('unpivot stacks column after column, in a type that holds them all', async () => {
  const long = lazyFrame({ id: [1, 2], a: [1, null], b: [0.5, 2] }).unpivot({ index: 'id' })
  expect((await long.collect({ batchSize: 1 })).toColumns()).toEqual({
    id: [1, 2, 1, 2],
    variable: ['a', 'a', 'b', 'b'],
    value: [1, null, 0.5, 2],
  })
  expect(await columnsOf(long.select('id'))).toEqual({ id: [1, 2, 1, 2] })
  expect(await columnsOf(lazyFrame({ a: [1] }).unpivot({ on: [] }))).toEqual({ variable: [], value: [] })
})

describe('withColumnsTopo', () => {
  const frame = lazyFrame({ x: [1] })

  test('takes any order, and lets a column read the one that it replaces', async () => {
    const result = await frame
      .withColumnsTopo(col('y').mul(2).alias('z'), col('x').mul(10).alias('y'), col('x').add(1))
      .collect()
    expect([result.columns, result.toRows()]).toEqual([['x', 'z', 'y'], [{ x: 2, y: 20, z: 40 }]])
  })

  test('refuses cycles and repeated names', async () => {
    await expect(
      frame.withColumnsTopo(col('a').alias('c'), col('a').alias('b'), col('b').alias('a')).collect(),
    ).rejects.toThrow('"a" reads "b" reads "a"')
    await expect(frame.withColumnsTopo(col('x'), col('x')).collect()).rejects.toMatchObject({
      code: 'DUPLICATE_COLUMN',
    })
  })

  test('takes 10,000 columns in 15 layers', async () => {
    const exprs = Array.from({ length: 10_000 }, (_, i) =>
      col(i < 667 ? 'x' : `c${i - 667}`)
        .add(1)
        .alias(`c${i}`),
    )
    const [row] = (await frame.withColumnsTopo(exprs.reverse()).collect()).toRows()
    expect([row.c0, row.c9999]).toEqual([2, 16])
  })
})

test('filterNoPushdown reaches no source, lets other filters pass, and guards those that can fail', async () => {
  const { frame, requests } = recorded({ a: [1, 2, 3], s: ['1', 'n/a', '3'] }, { s: types.string })
  const query = frame.filterNoPushdown(col('s').neq('n/a')).filter(col('a').gt(1), col('s').cast(types.int64).gt(0))
  expect(await columnsOf(query.select('a').head(1))).toEqual({ a: [3] })
  expect([String(requests[0].predicate), requests[0].limit]).toEqual(['a > 1', undefined])
})

test('tail, dropNulls and unnest', async () => {
  const frame = lazyFrame({ s: [{ x: 1, y: null }, null, { x: 3, y: 'c' }] }).unnest('s')
  expect(await columnsOf(frame.tail(2))).toEqual({ x: [null, 3], y: [null, 'c'] })
  expect(await columnsOf(frame.tail(0))).toEqual({ x: [], y: [] })
  expect((await columnsOf(frame.tail(9).dropNulls('x'))).x).toEqual([1, 3])
  expect((await columnsOf(frame.dropNulls())).x).toEqual([3])
})
