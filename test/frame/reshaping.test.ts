import { col, concat, lazyFrame, len, lit } from 'downdraft'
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
