import { col, corr, cov, lazyFrame, len, types, when } from 'downdraft'
import { expect, test } from 'vitest'

const frame = lazyFrame({
  k: ['a', 'a', 'a', 'a', 'b', 'b'],
  x: [4, 1, null, 1, null, null],
  y: [8.5, 2.5, 0, 2.5, 1, 2],
})
const [x, y] = [col('x'), col('y')]
const rowsOf = async (query, options = {}) => (await query.collect(options)).toRows()
const valuesOf = async (query) => (await rowsOf(query)).map((row) => row.v)

test.each([
  [x.nUnique(), 3, 1],
  [x.filter(y.gt(2)).nUnique(), 2, 0],
  [x.nullCount(), 1, 2],
  [x.gt(3).any(), true, false],
  [x.gt(3).all(), false, true],
  [x.product(), 4, 1],
  [y.product(), 0, 2],
  [x.var(), expect.closeTo(3), null],
  [x.std({ ddof: 0 }), expect.closeTo(Math.SQRT2), null],
  [corr('x', y), expect.closeTo(1), null],
  [cov('x', 'y'), expect.closeTo(6), null],
  [y.median(), 2.5, 1.5],
  [x.quantile(0.8), 4, null],
  [x.quantile(0.8, { interpolation: 'lower' }), 1, null],
  [x.quantile(0.8, { interpolation: 'midpoint' }), 2.5, null],
  [x.implode(), [4, 1, null, 1], [null, null]],
  [x.topK(2), [4, 1], []],
  [y.bottomK(3), [0, 2.5, 2.5], [1, 2]],
  [y.filter(x.eq(1)).mul(2).sum(), 10, 0],
  [y.filter(y.gt(y.mean())).min(), 8.5, 2],
])('%s works grouped, ungrouped and over a partition', async (expr, a, b) => {
  const v = expr.alias('v')
  expect(await valuesOf(frame.groupBy('k', { maintainOrder: true }).agg(v))).toEqual([a, b])
  expect(await valuesOf(frame.filter(col('k').eq('a')).select(v))).toEqual([a])
  expect(await valuesOf(frame.select(v.over('k')))).toEqual([a, a, a, a, b, b])
})

test('a bare column gives a list', async () => {
  expect(
    await rowsOf(
      frame
        .groupBy('k')
        .agg(x, y.filter(y.gt(2)))
        .sort('k'),
    ),
  ).toEqual([
    { k: 'a', x: [4, 1, null, 1], y: [8.5, 2.5, 2.5] },
    { k: 'b', x: [null, null], y: [] },
  ])
})

test('a filter needs an aggregate', async () => {
  await expect(async () => frame.select(x.filter(y.gt(1))).collect()).rejects.toThrow(/followed by an aggregate/)
})

test('NaN is the greatest value', async () => {
  const nans = lazyFrame({ x: [1.5, Number.NaN, -Infinity, 3, Number.NaN] })
  expect(
    await rowsOf(nans.select(x.topK(3).alias('t'), x.bottomK(4).alias('b'), x.median(), x.quantile(1).alias('q'))),
  ).toEqual([{ t: [Number.NaN, Number.NaN, 3], b: [-Infinity, 1.5, 3, Number.NaN], x: 3, q: Number.NaN }])
})

test('an integer product fails only where the result does not fit', async () => {
  const factors = Array(40).fill(2 ** 40)
  await expect(lazyFrame({ x: factors }).select(x.product()).collect()).rejects.toThrow(/int64/)
  expect(await rowsOf(lazyFrame({ x: [...factors, 0] }).select(x.product()))).toEqual([{ x: 0 }])
})

test('when guards an aggregate that would overflow', async () => {
  const big = lazyFrame({ k: [1, 1, 2], x: [2n ** 62n, 2n ** 62n, 3n] }).groupBy('k', { maintainOrder: true })
  const single = (value) => valuesOf(big.agg(when(len().eq(1)).then(value).alias('v')))
  expect(await single(x.sum())).toEqual([null, 3])
  expect(await single(x.mul(4).max())).toEqual([null, 12])
  expect(await single(x.product())).toEqual([null, 3])
})

test('partial results merge across threads, and variance survives a large mean', async () => {
  const length = 400_000
  const large = lazyFrame({
    k: Int32Array.from({ length }, (_, i) => i % 2),
    x: Float64Array.from({ length }, (_, i) => 1e9 + (i >> 1)),
  })
  const n = length / 2
  const run = (...exprs) =>
    rowsOf(
      large
        .groupBy('k')
        .agg(...exprs)
        .sort('k')
        .head(1),
      { threads: 2 },
    )
  const offset = x.sub(1e9)
  const [merged] = await run(
    x.var(),
    corr(x, x.neg()).alias('r'),
    offset.topK(2).alias('t'),
    offset.cast(types.int64).bottomK(2).alias('b'),
  )
  expect(merged.x / ((n * (n + 1)) / 12)).toBeCloseTo(1, 9)
  expect(merged).toMatchObject({ r: expect.closeTo(-1, 9), t: [n - 1, n - 2], b: [0, 1] })
  expect(await run(offset.median(), x.nUnique().alias('n'))).toEqual([{ k: 0, x: (n - 1) / 2, n }])
  expect((await run(offset.implode()))[0].x).toEqual(Array.from({ length: n }, (_, i) => i))
})
