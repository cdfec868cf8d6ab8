import { coalesce, col, date, datetime, lazyFrame, lit, types, when } from 'downdraft'
import { expect, test } from 'vitest'
import { formatType } from '../../src/core/types.js'
import { evaluate, failure } from './support.js'

const frame = lazyFrame(
  {
    i8: [-3, 2, null],
    i64: [2n ** 53n + 1n, 2n, null],
    u64: [2n ** 64n - 1n, 2n, null],
    f32: [0.1, 2, null],
    f64: [2 ** 53, 2, null],
    dec: ['1.10', '-2.25', null],
    day: [date('2025-01-01'), date('2025-01-02'), null],
    at: [datetime('2025-01-01T00:00:00'), datetime('2025-01-02T09:30:00'), null],
    paris: [new Date('2024-12-31T23:00:00Z'), new Date('2025-01-01T00:00:00Z'), null],
    text: ['1', 'b', null],
  },
  {
    schema: {
      i8: types.int8,
      u64: types.uint64,
      f32: types.float32,
      f64: types.float64,
      dec: types.decimal(5, 2),
      paris: types.datetime('us', 'Europe/Paris'),
    },
  },
)
const [i8, i64, u64, f32, f64, dec, day, at, paris, text] = Object.keys(await frame.schema()).map((name) => col(name))
const named = (cases) => cases.map(([expr, ...rest]) => [String(expr), expr, ...rest])

test.each(
  named([
    [i8.gt(1.5), false, true],
    [i8.gte(2.5), false, false],
    [i8.lte(-3.5), false, false],
    [i8.lt(-2.5), true, false],
    [i8.eq(2.5), false, false],
    [i8.neq(2.5), true, true],
    [i8.lt(1000), true, true],
    [i8.gt(Number.NaN), false, false],
    [i8.gt(-Infinity), true, true],
    [i8.lt('300'), true, true],
    [lit(0).lt(i8), false, true],
    [i8.isIn([2, -3.5, 1000, null]), false, true],
    [i8.isBetween(-3, 2, { closed: 'left' }), true, false],
    [i64.gt(f64), true, false],
    [f64.lt(i64), true, false],
    [f64.lt(2n ** 53n + 1n), true, true],
    [f64.eq(2n ** 53n + 1n), false, false],
    [u64.gt(i64), true, false],
    [u64.gt(-1), true, true],
    [f32.eq(0.1), true, false],
    [dec.eq(1.1), true, false],
    [dec.gt('-2.251'), true, true],
    [dec.lt(i8), false, true],
    [day.gte(datetime('2025-01-01T00:00:00.000001')), false, true],
    [day.eq(new Date('2025-01-02')), false, true],
    [day.eq(at), true, false],
    [at.gt('2025-01-02'), false, true],
    [at.eq(new Date('2025-01-02T09:30:00Z')), false, true],
    [paris.eq(date('2025-01-01')), true, false],
    [paris.eq(new Date('2025-01-01')), false, true],
  ]),
)('%s compares by exact value', async (_, expr, ...expected) => {
  expect(await evaluate(frame, expr)).toEqual([...expected, null])
})

test('a literal gives way, so that the column is not cast', async () => {
  const seen = []
  const conditions = [i8.gt(1.5), day.lt(datetime('2025-01-02T12:00:00'))]
  await frame
    .debug(({ predicate }) => seen.push(String(predicate)))
    .filter(conditions)
    .collect()
  expect(seen).toEqual(['i8 > 1 and day <= 2025-01-02'])
})

test.each(
  named([
    [i8.mul(100), 'int64', -300, 200],
    [i8.add(0.5), 'float64', -2.5, 2.5],
    [i8.div(2), 'float64', -1.5, 1],
    [i8.floorDiv(2), 'int64', -2, 1],
    [i8.mod(2), 'int64', 1, 0],
    [i8.add('4'), 'int64', 1, 6],
    [i8.abs(), 'int64', 3, 2],
    [i8.mul(i8.gt(0)), 'int64', 0, 2],
    [u64.mod(10), 'uint64', 5, 2],
    [f32.mul(2), 'float32', Math.fround(0.2), 4],
    [dec.add(0.005), 'decimal(7, 3)', '1.105', '-2.245'],
    [dec.mul(1.5), 'decimal(7, 3)', '1.650', '-3.375'],
    [dec.mul(i8), 'decimal(8, 2)', '-3.30', '-4.50'],
    [dec.div(2), 'float64', 0.55, -1.125],
    [dec.round(1), 'decimal(6, 2)', '1.10', '-2.20'],
    [day.add('2d'), 'date', new Date('2025-01-03'), new Date('2025-01-04')],
    [at.sub('30m'), 'datetime(us)', new Date('2024-12-31T23:30Z'), new Date('2025-01-02T09:00Z')],
    [at.sub(day), 'duration(us)', 0, 34_200_000],
    [at.sub(day).div(2), 'duration(us)', 0, 17_100_000],
    [at.sub(day).div('1h'), 'float64', 0, 9.5],
    [day.sub('2025-01-01').mul(2), 'duration(us)', 0, 172_800_000],
    [when(i8.gt(0)).then(1000).otherwise(i8), 'int64', -3, 1000],
    [when(i8.gt(0)).then(0).otherwise(i8), 'int8', -3, 0],
    [when(i8.lt(0)).then(text.cast(types.int32)), 'int32', 1, null],
    [coalesce(null, dec, i8), 'decimal(5, 2)', '1.10', '-2.25'],
    [text.cast(types.int8, { strict: false }), 'int8', 1, null],
    [i8.add(null), 'int64', null, null],
  ]),
)('%s has its type and value', async (_, expr, type, ...expected) => {
  expect(formatType((await frame.select(expr.alias('out')).schema()).out)).toBe(type)
  expect(await evaluate(frame, expr)).toEqual([...expected, null])
})

test.each(
  named([
    [text.gt(1), 'TYPE_MISMATCH', 'gt cannot combine column "text" (string) with 1 (int64)'],
    [text.sum(), 'TYPE_MISMATCH', 'sum needs a number, boolean or duration, but got column "text" (string)'],
    [i8.and(true), 'TYPE_MISMATCH', 'and needs a boolean'],
    [at.eq(paris), 'TYPE_MISMATCH', 'column "paris"'],
    [day.add(day), 'TYPE_MISMATCH', 'add cannot combine'],
    [day.add(1), 'TYPE_MISMATCH', 'add cannot combine'],
    [day.cast(types.boolean), 'TYPE_MISMATCH', 'no cast from column "day" (date) to boolean'],
    [when(true).then(text).otherwise(i8), 'TYPE_MISMATCH', 'when cannot combine'],
    [i8.rollingMeanBy('i64', '1d'), 'TYPE_MISMATCH', 'needs a date or datetime'],
    [i8.eq('2.5'), 'INVALID_VALUE', 'column "i8"'],
    [day.eq('2025-02-30'), 'INVALID_VALUE', 'column "day"'],
    [day.sub(day).add('1mo'), 'TYPE_MISMATCH', 'no fixed length'],
  ]),
)('%s is refused before any row is read', async (_, expr, code, message) => {
  await expect(frame.select(expr).schema()).rejects.toMatchObject(failure(code, expect.stringContaining(message)))
})
