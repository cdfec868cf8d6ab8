import { closeConnections, col, date, defineSource, lazyFrame, scanDb, types, valuesOf } from 'downdraft'
import { recordingSource } from 'downdraft/testing'
import fc from 'fast-check'
import { afterAll, describe, expect, test } from 'vitest'
import { postgresSchema, testOnRealPostgres } from '../support/postgres.js'

const upTo = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i))
const rowsOf = async (frame, options) => (await frame.collect(options)).toRows()
const quotesOf = () => recordingSource(lazyFrame({ t: upTo(100), k: upTo(100, (i) => 'abc'[i % 3]), q: upTo(100) }))
const trades = lazyFrame({ t: [50, 40, null], k: ['a', 'b', 'a'] })

/** Checks the rows against the query as written, and gives what the source was asked for. */
async function asked(query, source) {
  const expected = await rowsOf(query, { optimize: false })
  source.reset()
  expect(await rowsOf(query)).toEqual(expected)
  return source.reads[0]
}

const RANGES = [
  ['backward', undefined, 51],
  ['backward', 5, 16],
  ['forward', undefined, 60],
  ['forward', 5, 16],
  ['nearest', undefined, 100],
  ['nearest', 5, 21],
]

describe('an as-of join', () => {
  test.each(RANGES)('%s within %s asks for the range of the left rows', async (strategy, tolerance, rows) => {
    for (const method of ['joinAsof', 'filteredJoinAsof']) {
      const quotes = quotesOf()
      expect((await asked(trades[method](quotes.frame, { on: 't', strategy, tolerance }), quotes)).rows).toBe(rows)
    }
  })

  test.each(RANGES)('%s within %s takes the range from a filter', async (strategy, tolerance, rows) => {
    const [many, quotes] = [lazyFrame({ t: upTo(5000, (i) => i % 100) }), quotesOf()]
    const within = col('t').gte(40).and(col('t').lte(50))
    const join = (left) => left.joinAsof(quotes.frame, { on: 't', strategy, tolerance })
    for (const query of [join(many.filter(within)), join(many).filter(within)]) {
      expect(await query.explain()).not.toContain('keys#')
      expect((await asked(query, quotes)).rows).toBe(rows)
    }
  })

  test('sends its keys, from rows and from filters on renamed columns', async () => {
    const quotes = quotesOf()
    const read = await asked(trades.joinAsof(quotes.frame, { on: 't', by: 'k' }), quotes)
    expect(valuesOf(read.predicate, 'k')).toEqual(['a', 'b'])
    const many = lazyFrame({ t: upTo(5000), old: upTo(5000, (i) => 'abc'[i % 3]) }).filter(col('old').eq('c'))
    const query = many.rename({ old: 'key' }).joinAsof(quotes.frame, { on: 't', byLeft: 'key', byRight: 'k' })
    expect(valuesOf((await asked(query, quotes)).predicate, 'k')).toEqual(['c'])
  })

  test.each(['joinAsof', 'filteredJoinAsof'])('%s reads nothing for an empty left side', async (method) => {
    const quotes = quotesOf()
    expect(await asked(trades.filter(col('k').eq('z'))[method](quotes.frame, { on: 't' }), quotes)).toBeUndefined()
  })

  test('reads nothing where all points are null', async () => {
    const quotes = quotesOf()
    expect(await asked(trades.filter(col('t').isNull()).joinAsof(quotes.frame, { on: 't' }), quotes)).toBeUndefined()
  })

  test.each(['backward', 'forward', 'nearest'])('%s bounds dates by datetimes, and the reverse', async (strategy) => {
    const times = lazyFrame({ t: upTo(40, (i) => new Date((i - 20) * 7 * 3_600_000)), id: upTo(40) })
    const days = times.withColumns(col('t').cast(types.date))
    for (const [left, right] of [
      [times, days],
      [days, times],
    ]) {
      const source = recordingSource(right)
      for (const [from, to] of [
        ['1969-12-29', '1969-12-30'],
        ['1970-01-02', '1970-01-03'],
      ]) {
        const few = left.filter(col('t').gte(date(from)), col('t').lte(date(to)))
        const query = few.filteredJoinAsof(source.frame, { on: 't', strategy, tolerance: '15h' })
        expect((await asked(query, source)).rows).toBeLessThan(20)
      }
    }
  })

  test('filteredJoinAsof runs a larger left side first too', async () => {
    const [many, quotes] = [lazyFrame({ t: upTo(5000, (i) => i % 10) }), quotesOf()]
    expect((await asked(many.joinAsof(quotes.frame, { on: 't' }), quotes)).rows).toBe(100)
    expect((await asked(many.filteredJoinAsof(quotes.frame, { on: 't' }), quotes)).rows).toBe(10)
  })

  test('keeps no filter from an earlier collect', async () => {
    const joined = trades.filteredJoinAsof(quotesOf().frame, { on: 't', tolerance: 1 })
    expect(await rowsOf(joined.filter(col('t').lt(45)).select('q'))).toEqual([{ q: 40 }])
    expect(await rowsOf(joined.filter(col('t').gt(45)).select('q'))).toEqual([{ q: 50 }])
    expect(await rowsOf(joined.select('q'))).toEqual([{ q: 50 }, { q: 40 }, { q: null }])
  })

  test('sends a range in place of too many keys', async () => {
    const right = recordingSource(lazyFrame({ t: [0, 0], k: [7, -1] }))
    const left = lazyFrame({ k: upTo(100_001), t: upTo(100_001) })
    await left.filteredJoinAsof(right.frame, { on: 't', by: 'k' }).collect()
    expect(String(right.reads[0].predicate)).toContain('k <= 100000')
    expect(right.reads[0].rows).toBe(1)
  })

  test('checks the options of filteredJoinAsof', () => {
    expect(() => trades.filteredJoinAsof(trades, { on: 't', strategy: 'up' })).toThrow('"strategy" of filteredJoinAsof')
  })
})

describe('an interval join', () => {
  test('fetches a covering interval behind a shorter one, and an open one', async () => {
    const spans = recordingSource(lazyFrame({ s: [0, 10, 45, 60, 1], e: [42, 20, null, 70, 2], id: upTo(5) }))
    const query = trades.joinBetween(spans.frame, { on: 't', start: 's', end: 'e' }).select('id')
    expect(await rowsOf(query)).toEqual([{ id: 2 }, { id: 0 }, { id: null }])
    expect(spans.reads[0].rows).toBe(2)
    expect(() => trades.joinBetween(trades, { on: 't', start: 't', end: 't', how: 'full' })).toThrow('left, inner')
  })

  const inner = (points, intervals) =>
    points.joinBetween(lazyFrame(intervals), { on: 't', start: 's', end: 'e', how: 'inner' })

  test('sends merged intervals to the points', async () => {
    const points = quotesOf()
    const query = inner(points.frame, { s: [10, 12, 98, null, 60], e: [13, 14, null, 50, 55] })
    expect((await asked(query, points)).rows).toBe(7)
    expect(await asked(inner(points.frame, { s: [null, 9], e: [5, 5] }), points)).toBeUndefined()
  })

  test.each([500, 20_000])('sends a short condition for %i intervals', async (count) => {
    const points = recordingSource(lazyFrame({ t: upTo(300, (i) => i * 7 - 70) }))
    const read = await asked(
      inner(points.frame, { s: upTo(count, (i) => i * 3), e: upTo(count, (i) => i * 3 + 1) }),
      points,
    )
    expect(String(read.predicate).split('>=').length).toBeLessThan(70)
    expect(read.rows).toBeLessThanOrEqual(290)
  })

  test('bounds points of unknown size and of a coarser unit', async () => {
    const requests = []
    const metrics = defineSource({
      name: 'metrics',
      schema: { t: types.datetime('ms') },
      async *read({ predicate }) {
        requests.push(String(predicate))
        yield { t: [new Date(1000), new Date(5000)] }
      },
    })
    const deploys = recordingSource(
      lazyFrame({ s: [new Date(0)], e: [new Date(2000)] }).select(
        col('s').cast(types.datetime('us')),
        col('e').cast(types.datetime('us')),
      ),
    )
    const query = metrics.joinBetween(deploys.frame, { on: 't', start: 's', end: 'e', how: 'inner' })
    expect(await rowsOf(query)).toHaveLength(1)
    expect(requests).toEqual([expect.stringMatching(/^t >= .*00:00:00.* and t <= .*00:00:02/)])
  })
})

test('random joins give the rows of the query as written, whatever was collected before', async () => {
  const odd = [Number.NaN, Infinity, -Infinity, 0.1, 0.3, -0]
  const point = fc.option(fc.integer({ min: -12, max: 12 }), { freq: 8 })
  const row = fc.record({ t: point, e: point, k: fc.constantFrom('a', 'b', null), odd: fc.nat(30) })
  const kinds = [types.int8, types.int64, types.float32, types.float64, types.decimal(6, 2)]
  const side = fc.record({ rows: fc.array(row, { minLength: 1, maxLength: 12 }), type: fc.constantFrom(...kinds) })
  const frameOf = ({ rows, type }) => {
    const isFloat = type.kind.startsWith('float')
    const data = {
      t: rows.map((row) => (isFloat ? (odd[row.odd] ?? row.t) : row.t)),
      e: rows.map(({ e }) => e),
      k: rows.map(({ k }) => k),
      id: upTo(rows.length),
    }
    return lazyFrame(data).withColumns(col('t').cast(type), col('e').cast(type), col('k').cast(types.string))
  }
  const bound = fc.integer({ min: -10, max: 10 })
  const filter = fc.oneof(
    bound.map((n) => col('t').gte(n)),
    bound.map((n) => col('t').lt(n)),
    bound.map((n) =>
      col('t')
        .lt(n)
        .or(col('t').gt(n + 6)),
    ),
    fc.array(bound, { minLength: 1, maxLength: 3 }).map((values) => col('t').isIn(values)),
    fc.constantFrom(col('k').eq('a'), col('k').neq('a'), col('t').isNull(), col('id').gte(0)),
  )
  const by = fc.constantFrom('k', undefined)
  const join = fc.oneof(
    fc.tuple(
      fc.constantFrom('joinAsof', 'filteredJoinAsof'),
      fc.record({
        by,
        strategy: fc.constantFrom('backward', 'forward', 'nearest'),
        tolerance: fc.constantFrom(undefined, 0, 0.2, 3, 200, Infinity),
      }),
    ),
    fc.tuple(
      fc.constant('joinBetween'),
      fc.record({
        by,
        start: fc.constant('t'),
        end: fc.constant('e'),
        how: fc.constantFrom('left', 'inner'),
        matches: fc.constantFrom('latest', 'all'),
      }),
    ),
  )
  const agree = async (left, right, [method, options], before, first, second) => {
    const [points, others] = [left, right].map((each) => recordingSource(frameOf(each)).frame)
    const joined = points.filter(before)[method](others, { on: 't', ...options })
    for (const query of [joined.filter(first), joined.filter(second), joined]) {
      expect(await rowsOf(query)).toEqual(await rowsOf(query, { optimize: false }))
    }
  }
  await fc.assert(fc.asyncProperty(side, side, join, filter, filter, filter, agree), { seed: 6, numRuns: 120 })
}, 60_000)

describe('on PostgreSQL', async () => {
  const { url, run } = await postgresSchema()
  afterAll(closeConnections)
  await run(`
    create table quotes as select i as id, 's' || i % 4 as symbol,
      timestamp '2024-01-01' + i * interval '1 minute' as at from generate_series(0, 4999) i;
    create table trades as select symbol, at + interval '1 second' as at from quotes where id in (1000, 1020);
    create table deploys as select at as started, at + interval '4 minutes' as ended from quotes where id in (10, 4000);
    analyze quotes, trades, deploys`)
  const table = (name) => scanDb({ table: name }, url)
  async function fetched(query) {
    const sorted = query.sort('id')
    expect(await rowsOf(sorted)).toEqual(await rowsOf(sorted, { optimize: false }))
    return (await query.profile()).scans.map(({ rows }) => rows).sort((a, b) => a - b)
  }

  testOnRealPostgres('trades fetch the quotes of their symbols and minutes', async () => {
    const options = { on: 'at', by: 'symbol', tolerance: '5m' }
    expect(await fetched(table('trades').joinAsof(table('quotes'), options))).toEqual([2, 7])
    const totals = table('quotes').groupBy('symbol', 'at').agg(col('id').max())
    expect(await fetched(table('trades').filteredJoinAsof(totals, options))).toEqual([2, 7])
  })

  testOnRealPostgres('deploys fetch the points within them', async () => {
    const options = { on: 'at', start: 'started', end: 'ended', how: 'inner' }
    expect(await fetched(table('quotes').joinBetween(table('deploys'), options))).toEqual([2, 10])
  })
})
