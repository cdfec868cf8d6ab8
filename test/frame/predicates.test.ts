import { col, date, datetime, rangeOf, restrictTo, toDnf, types, valuesOf, when } from 'downdraft'
import { expect, test } from 'vitest'
import { formatDuration, parseDuration } from '../../src/core/duration.js'

const [a, b] = [col('a'), col('b')]

test('rangeOf gives the bounds of one column', () => {
  const predicate = a.gt(1).and(a.lte(5), b.eq('x'))
  expect(rangeOf(predicate, 'a')).toEqual({ min: 1, max: 5, minInclusive: false, maxInclusive: true, empty: false })
  expect(rangeOf(predicate, 'c')).toMatchObject({ min: undefined, max: undefined, empty: false })
  expect(rangeOf(undefined, 'a')).toMatchObject({ min: undefined, max: undefined, empty: false })
  expect(rangeOf(a.gt(2).and(a.lt(1)), 'a').empty).toBe(true)
})

test('a bound that a Date cannot hold is rounded outward', () => {
  const predicate = a.isBetween(datetime('2025-01-01T00:00:00.000250'), datetime('2025-01-02T00:00:00.000250'))
  expect(rangeOf(predicate, 'a')).toMatchObject({
    min: new Date('2025-01-01'),
    max: new Date('2025-01-02T00:00:00.001Z'),
  })
  expect(rangeOf(predicate, 'a', { temporal: 'string' }).max).toBe('2025-01-02T00:00:00.000250')
  expect(valuesOf(a.eq(datetime('2025-01-01T00:00:00.000250')), 'a')).toBeUndefined()
})

test('valuesOf lists the values that pass, where they are few', () => {
  expect(valuesOf(a.isIn([3, 1]).or(a.eq(2)), 'a')).toEqual([1, 2, 3])
  expect(valuesOf(a.eq(date('2025-01-01')), 'a')).toEqual([new Date('2025-01-01')])
  expect(valuesOf(a.eq(1).or(b.eq(1)), 'a')).toBeUndefined()
  expect(valuesOf(a.isBetween(1, 2), 'a')).toBeUndefined()
})

test('restrictTo and toDnf take a predicate apart', () => {
  const predicate = a.eq('x').and(b.eq('y').or(b.isNull()))
  expect(String(restrictTo(predicate, ['a']))).toBe('a = "x"')
  expect(restrictTo(predicate, ['c'])).toBeUndefined()
  expect(toDnf(predicate).map((tests) => tests.join(' & '))).toEqual(['a = "x" & b = "y"', 'a = "x" & b is null'])
})

test.each([
  [a.add(1).mul(b).gt(2.5), '(a + 1) * b > 2.5'],
  [a.isIn([1, 2]).not(), 'not (a in [1, 2])'],
  [a.cast(types.date, { strict: false }), 'cast(a as date or null)'],
  [when(a).then('x').otherwise(b), 'when a then "x" otherwise b'],
  [a.cumSum().over('b', { orderBy: 'c' }), 'over(cumSum(a), b, orderBy(c))'],
])('an expression prints as %s', (expr, text) => {
  expect(String(expr)).toBe(text)
})

test('durations read back as they print', () => {
  expect(parseDuration('1y2mo1w90m')).toEqual({ months: 14, days: 7, nanoseconds: 5_400_000_000_000n })
  for (const text of ['3d', '-1mo2d', '1h30m5ns', '0s']) expect(formatDuration(parseDuration(text))).toBe(text)
  for (const text of ['', '3', 'd', '1.5h', '1d ', '1d-1h']) expect(() => parseDuration(text)).toThrow('is no duration')
})
