import { col, len, types } from 'downdraft'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sortedRows, sources } from './support.js'

// Every step takes and gives the columns id, venue, size, price and code.
const comparison = fc.constantFrom('eq', 'neq', 'lt', 'gte')
const { predicate } = fc.letrec((tie) => ({
  predicate: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(
      fc
        .tuple(comparison, fc.constantFrom(['id', 2], ['size', 100], ['price', 2], ['venue', 'xlon']))
        .map(([fn, [name, value]]) => col(name)[fn](value)),
      fc.constantFrom('id', 'size', 'price', 'venue').map((name) => col(name).isNull()),
    ),
    tie('predicate').map((term) => term.not()),
    fc.tuple(tie('predicate'), fc.constantFrom('and', 'or'), tie('predicate')).map(([a, fn, b]) => a[fn](b)),
  ),
}))

const COLUMNS = ['id', 'venue', 'size', 'price', 'code']
const joined = (method, how, nullsEqual) => (frame, venues) => {
  const right = venues.select(col('venue').alias('place'), 'rank', 'fee')
  const result = frame[method](right, { leftOn: col('size').floorDiv(100), rightOn: 'rank', how, nullsEqual })
  return how === 'semi' || how === 'anti' ? result : result.withColumns(col('place').alias('venue')).select(...COLUMNS)
}

const step = fc.oneof(
  { weight: 3, arbitrary: predicate.map((condition) => (frame) => frame.filter(condition)) },
  fc
    .tuple(fc.constantFrom('inner', 'left', 'right', 'full', 'semi', 'anti'), fc.boolean())
    .map(([how, nulls]) => joined('join', how, nulls)),
  fc.constantFrom('inner', 'left', 'semi', 'anti').map((how) => joined('filteredJoin', how, false)),
  fc
    .constantFrom('inner', 'left', 'full')
    .map((how) => (frame, venues) => frame.join(venues, { on: 'venue', how }).select(...COLUMNS)),
  fc.nat(4).map((rows) => (frame) => frame.sort(COLUMNS).head(rows)),
  fc.constantFrom(
    (frame) => frame.withColumns(col('size').alias('id'), col('id').alias('size')),
    (frame) => frame.withColumns(col('size').fillNull(100)),
    (frame) => frame.withColumns(col('size').max().over('venue')),
    (frame) => frame.filter(col('code').neq('n/a')).filter(col('code').cast(types.int64).eq(12)),
    (frame) =>
      frame
        .groupBy('venue', 'price', 'code')
        .agg(len().alias('id'), col('size').sum())
        .select(...COLUMNS),
  ),
)

test.each([false, true])('random plans keep their rows (tables apply supersets: %s)', async (appliesSupersets) => {
  const { trades, venues } = await sources(appliesSupersets)
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 2, maxLength: 5 }),
      fc.subarray(COLUMNS, { minLength: 1 }),
      async (steps, names) => {
        const query = steps.reduce((frame, apply) => apply(frame, venues), trades).select(...names)
        const expected = await sortedRows(query, { optimize: false })
        expect(await sortedRows(query), await query.explain()).toEqual(expected)
        expect(await sortedRows(query, { pushdown: false })).toEqual(expected)
      },
    ),
    { seed: 11, numRuns: 100 },
  )
})
