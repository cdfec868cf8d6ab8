import { col, corr, date, datetime, lazyFrame, len, scanSyntheticPanel, scanSyntheticRegression } from 'downdraft'
import { expect, test } from 'vitest'
import { randomFrom } from '../property/random.js'

const rowsOf = async (frame, options = {}) => (await frame.collect(options)).toRows({ temporal: 'string' })
const PANEL = { startDate: '2025-01-01', endDate: '2025-01-21', nSymbols: 12, nFeatures: 2, seed: 3 }

test('rows depend on the seed, and not on batch size, limit, projection or length', async () => {
  const options = { nSamples: 40_000, nFeatures: 2, nResponses: 2, useWeights: true, seed: 7 }
  const frame = scanSyntheticRegression(options)
  const all = await rowsOf(frame.slice(32_760, 20))
  expect(Object.keys(all[0])).toEqual(['x0', 'x1', 'y0', 'y1', 'weight'])
  expect(await rowsOf(frame.slice(32_760, 20), { batchSize: 999, pushdown: false })).toEqual(all)
  expect(await rowsOf(frame.select('y1').slice(32_760, 20))).toEqual(all.map(({ y1 }) => ({ y1 })))
  expect(await rowsOf(scanSyntheticRegression({ ...options, nSamples: 1e15 }).slice(32_760, 20))).toEqual(all)
  expect(await rowsOf(scanSyntheticRegression({ ...options, seed: 8 }).slice(32_760, 20))).not.toEqual(all)
})

test('features are independent and standard normal, and weights divide the variance of the noise', async () => {
  const frame = scanSyntheticRegression({
    nSamples: 100_000,
    nFeatures: 2,
    betas: [2, -1],
    epsilonLoc: 5,
    epsilonScale: 3,
    useWeights: true,
  })
  const noise = col('y0').sub(col('x0').mul(2)).add(col('x1')).sub(5).mul(col('weight').sqrt()).div(3)
  const [errors] = await rowsOf(
    frame
      .withColumns(noise.alias('e'), col('x0').shift(1).alias('before'))
      .select(
        col('x0').mean(),
        col('x1').std().sub(1),
        col('e').mean().alias('mean'),
        col('e').std().sub(1),
        col('weight').mean().sub(1),
        col('x0').abs().gt(1.96).mean().sub(0.05).alias('tails'),
        corr('x0', 'x1').alias('across'),
        corr('x0', 'before').alias('along'),
      ),
  )
  for (const [name, error] of Object.entries(errors)) expect(Math.abs(Number(error)), name).toBeLessThan(0.012)
})

test('early chunks take the remainder, and a filter generates only its chunks', async () => {
  const frame = scanSyntheticRegression({ nSamples: 11, nFeatures: 1, chunkKey: 'part', nChunks: 4 })
  const all = await rowsOf(frame)
  expect(all.map((row) => row.part)).toEqual([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3])
  const query = frame.filter(col('part').isIn([1, 3, 9]))
  expect(await rowsOf(query)).toEqual(all.filter((row) => row.part % 2 === 1))
  expect((await query.profile()).scans[0].rows).toBe(5)
  expect(await rowsOf(scanSyntheticRegression({ nSamples: 0, nFeatures: 1 }).select(len()))).toEqual([{ len: 0 }])
})

test('a panel generates only the dates and symbols that a filter or a join asks for', async () => {
  const frame = scanSyntheticPanel({ ...PANEL, endDate: '2999-12-31', nSymbols: 1000 }).filter(
    col('date').isBetween('2500-01-01', '2500-01-03'),
  )
  const { frame: result, scans } = await frame.filter(col('symbol').eq('sym_77')).profile()
  expect([result.height, scans[0].rows]).toEqual([3, 3])
  const joined = await lazyFrame({ symbol: ['sym_1', 'sym_2'] })
    .filteredJoin(frame, { on: 'symbol' })
    .profile()
  expect([joined.frame.height, joined.scans.at(-1).rows]).toEqual([6, 6])
})

test('each group has its own coefficients, and categories change no other column', async () => {
  const options = { ...PANEL, nFeatures: 1, epsilonScale: 0, groupBy: ['g', ['a', 'b']] as const }
  const rows = await rowsOf(scanSyntheticPanel(options))
  expect(rows).toHaveLength(21 * 12)
  expect(rows[13]).toMatchObject({ date: '2025-01-02', symbol: 'sym_1' })
  expect(new Set(rows.map((row) => `${row.g} ${(row.y0 / row.x0).toFixed(9)}`)).size).toBe(2)
  expect(new Set(rows.map((row) => (row.y0 / row.x0).toFixed(9))).size).toBe(2)
  expect(await rowsOf(scanSyntheticPanel({ ...options, categories: [['p', 'q']] }).drop('category_0'))).toEqual(rows)
})

test('random filters give the rows of plain evaluation', async () => {
  const random = randomFrom(1)
  const frame = scanSyntheticPanel({ ...PANEL, freq: '3d' })
  const text = () => `2025-01-${random.between(10, 23)}`
  const compare = (name, value) => col(name)[random.pick(['lt', 'lte', 'gt', 'gte', 'eq', 'neq'])](value)
  const term = () =>
    random.pick([
      compare('date', date(text())),
      compare('timestamp', datetime(`${text()}T0${random.between(0, 1)}:00:00`)),
      compare('symbol', `sym_${random.between(0, 13)}`),
      col('date').isNull(),
      col('x0').gt(0),
    ])
  for (let run = 0; run < 80; run++) {
    const filter = random.pick([term(), term().and(term()), term().or(term()), term().not().and(term().or(term()))])
    const query = frame.filter(filter).head(random.between(1, 100))
    expect(await rowsOf(query), String(filter)).toEqual(await rowsOf(query, { optimize: false }))
  }
})

test('bad sizes, shapes and names fail at once', () => {
  const regression = (options) => () => scanSyntheticRegression({ nSamples: 5, nFeatures: 2, ...options })
  expect(regression({ nSamples: -1 })).toThrow(/"nSamples"/)
  expect(regression({ betas: [1] })).toThrow(/one for each feature/)
  expect(regression({ betas: [1, 2], nResponses: 2 })).toThrow(/one for each response/)
  expect(regression({ chunkKey: 'x0', nChunks: 2 })).toThrow(/two columns named "x0"/)
  expect(regression({ chunkKey: 'part' })).toThrow(/"nChunks"/)
  expect(regression({ useWeights: true, weightsLow: 0 })).toThrow(/above 0/)
  expect(() => scanSyntheticPanel({ ...PANEL, endDate: '2024-01-01' })).toThrow(/before "startDate"/)
  expect(() => scanSyntheticPanel({ ...PANEL, freq: '1h' })).toThrow(/whole days/)
  expect(() => scanSyntheticPanel({ ...PANEL, groupBy: ['date', ['a']] })).toThrow(/two columns named "date"/)
})
