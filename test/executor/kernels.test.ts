import { describe, expect, test } from 'vitest'
import { dictionaryColumn, newDictionary } from '../../src/core/column.js'
import { columnFromScalars } from '../../src/core/column-scalars.js'
import { anyOf, call, literal, newField } from '../../src/core/expr.js'
import { compareScalars, sortedDistinct } from '../../src/core/scalar.js'
import { formatScalar } from '../../src/core/scalar-text.js'
import { formatType, integerRange, types } from '../../src/core/types.js'
import { evaluateConstant } from '../../src/executor/compile/constant.js'
import { compileFilter, compileProjection } from '../../src/executor/compile/index.js'
import { edgesOf, evaluate, inArena, scalarsOf, table } from './kernels-support.js'

const { boolean, int32, int64, uint64, float32, float64, string, decimal } = types
const cast = (arg, type, strict = true) => call('cast', [arg], type, { strict })
const pairsOf = (values) => values.flatMap((a) => values.map((b) => [a, b]))
const columnsOf = (type, rows) => [0, 1].map((i) => [type, rows.map((row) => row[i])])
const fits = (value, type) => value === null || (value >= integerRange(type)[0] && value <= integerRange(type)[1])
const size = (value) => (value < 0n ? -value : value)
const floorDiv = (a, b) => a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n)
const scaleOf = (type) => type.scale ?? 0

function roundDiv(a, b) {
  const [quotient, twice] = [floorDiv(a, b), (a - floorDiv(a, b) * b) * 2n]
  return quotient + (twice > b || (twice === b && quotient % 2n !== 0n) ? 1n : 0n)
}

const EXACT = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  floorDiv: (a, b) => (b === 0n ? null : floorDiv(a, b)),
  mod: (a, b) => (b === 0n ? null : a - floorDiv(a, b) * b),
}

describe.each([int64, uint64, decimal(18), decimal(38)])('arithmetic on $kind $precision', (type) => {
  test.each(Object.keys(EXACT))('%s is exact or fails', (fn) => {
    const build = (a, b) => call(fn, [a, b], type)
    const pairs = pairsOf(edgesOf(type))
    const good = pairs.filter(([a, b]) => fits(EXACT[fn](a, b), type))
    // Each bound keeps the kernel in another tier.
    for (const bound of [2n ** 31n, 2n ** 33n, 2n ** 63n, 2n ** 127n]) {
      const rows = good.filter((pair) => pair.every((value) => size(value) < bound))
      expect(evaluate(build, ...columnsOf(type, rows))).toEqual(rows.map(([a, b]) => EXACT[fn](a, b)))
    }
    for (const pair of pairs.filter(([a, b]) => !fits(EXACT[fn](a, b), type))) {
      expect(() => evaluate(build, ...columnsOf(type, [pair])), String(pair)).toThrow(/does not fit/)
    }
  })
})

const ORDERS = { eq: [0], neq: [-1, 1], lt: [-1], lte: [-1, 0], gt: [1], gte: [0, 1] }
const FLOATS = [Number.NaN, -Infinity, -1.5, -0, 0, 2 ** 53, 2 ** 63, 2 ** 64, Infinity]

test.each([
  ...[types.int8, types.uint32, types.date, int64, uint64, decimal(38)].map((type) => [type, edgesOf(type)]),
  [float64, FLOATS],
  [float32, FLOATS],
  [boolean, [true, false]],
  [string, ['', 'a', 'ab', 'B', '\uffff', '😀']],
  [types.list(int64), [[], [1n], [1n, null]]],
])('comparisons and isIn of %j', (type, values) => {
  const rows = pairsOf([...values, null])
  for (const [fn, orders] of Object.entries(ORDERS)) {
    const holds = (a, b) => (a === null || b === null ? null : orders.includes(Math.sign(compareScalars(a, b))))
    const actual = evaluate((a, b) => call(fn, [a, b], boolean), ...columnsOf(type, rows))
    expect(actual).toEqual(rows.map(([a, b]) => holds(a, b)))
    for (const b of [values[0], values.at(-1), null]) {
      const against = evaluate((a) => call(fn, [a, literal(b, type)], boolean), [type, values])
      expect(against).toEqual(values.map((a) => holds(a, b)))
    }
  }
  const extra = values === FLOATS ? Array.from({ length: 30 }, (_, i) => i + 1) : []
  for (const list of [[], values.slice(0, 2), [...values.slice(0, -2), ...extra]]) {
    const actual = evaluate(
      (a) => call('isIn', [a], boolean, { values: sortedDistinct(list) }),
      [type, [...values, null]],
    )
    expect(actual).toEqual([...values.map((a) => list.some((b) => compareScalars(a, b) === 0)), null])
  }
})

test.each([int64, uint64])('compareExact of $kind', (type) => {
  const rows = edgesOf(type).flatMap((a) => FLOATS.map((b) => [a, b]))
  const columns = [type, float64].map((own, i) => [own, rows.map((row) => row[i])])
  const actual = evaluate((a, b) => call('compareExact', [a, b], types.int8), ...columns)
  expect(actual).toEqual(rows.map(([a, b]) => (a > b ? 1n : a >= b ? 0n : -1n)))
})

const WHOLE_TYPES = [types.int8, types.uint16, types.uint32, int64, uint64, decimal(9, 1), decimal(38, 20)]

test.each(WHOLE_TYPES)('casts from %j', (from) => {
  const all = edgesOf(from)
  for (const values of [all.filter((value) => size(value) < 100n), all]) {
    for (const to of WHOLE_TYPES) {
      const [up, down] = [to, from].map((type) => 10n ** BigInt(scaleOf(type)))
      const exact = values.map((value) => (to.kind === 'decimal' ? roundDiv(value * up, down) : value / down))
      const expected = exact.map((value) => (fits(value, to) ? value : null))
      expect(
        evaluate((a) => cast(a, to, false), [from, values]),
        formatType(to),
      ).toEqual(expected)
    }
    const texts = values.map((value) => formatScalar(value, from))
    expect(evaluate((a) => cast(a, float64), [from, values])).toEqual(texts.map(Number))
    expect(evaluate((a) => cast(cast(a, string), from), [from, values])).toEqual(values)
  }
})

test('casts from floats', () => {
  const from = (values, type) => evaluate((a) => cast(a, type, false), [float64, values])
  expect(from([-1.9, 2 ** 63, -(2 ** 63), Number.NaN], int64)).toEqual([-1n, null, -(2n ** 63n), null])
  expect(from([-0.5, 2 ** 63, 2 ** 64], uint64)).toEqual([0n, 2n ** 63n, null])
  expect(from([0.125, -19.99, 1e13, Infinity], decimal(15, 2))).toEqual([12n, -1999n, null, null])
  expect(from([1e15, 0.5], decimal(38, 20))).toEqual([10n ** 35n, 5n * 10n ** 19n])
  expect(from([0, -0, Number.NaN], boolean)).toEqual([false, false, true])
  expect(from([0.1, 2, 3, 4, 5], float32)).toEqual([Math.fround(0.1), 2, 3, 4, 5])
})

test('temporal and list casts', () => {
  const [ms, tokyo] = [types.datetime('ms'), types.datetime('ms', 'Asia/Tokyo')]
  const convert = (from, to, values) => evaluate((a) => cast(a, to), [from, values])
  expect(convert(ms, types.date, [-1n, 86_400_000n])).toEqual([-1n, 1n])
  expect(convert(ms, types.time, [-1n])).toEqual([86_399_999_000_000n])
  expect(convert(tokyo, types.date, [-1n, null])).toEqual([0n, null])
  expect(convert(types.date, tokyo, [0n])).toEqual([-9n * 3_600_000n])
  expect(convert(types.duration('us'), types.duration('ms'), [-1999n])).toEqual([-1n])
  expect(convert(types.list(string), types.list(int64), [['1', null], null, []])).toEqual([[1n, null], null, []])
  expect(() => convert(types.list(string), types.list(int64), [['x']])).toThrow(/"a"/)
})

test('round goes half to even', () => {
  const round = (type, decimals, values) => evaluate((a) => call('round', [a], type, { decimals }), [type, values])
  expect(round(float64, 0, [0.5, 1.5, -2.5])).toEqual([0, 2, -2])
  expect(round(float64, 2, [0.125, 1e308])).toEqual([0.12, 1e308])
  expect(round(decimal(9, 2), 1, [25n, 35n, -25n, -26n])).toEqual([20n, 40n, -20n, -30n])
})

test('logic has three values', () => {
  const rows = pairsOf([true, false, null])
  const run = (fn) => evaluate((a, b) => call(fn, [a, b], boolean), ...columnsOf(boolean, rows))
  expect(run('and')).toEqual([true, false, null, false, false, false, null, false, null])
  expect(run('or')).toEqual([true, true, true, true, false, null, true, null, null])
  expect(run('coalesce')).toEqual(rows.map(([a, b]) => a ?? b))
})

test('only values that are needed can fail', () => {
  const column = [string, ['1', 'x', null]]
  const numeric = (a) => call('neq', [a, literal('x', string)], boolean)
  const positive = (a) => call('gt', [cast(a, int64), literal(0n, int64)], boolean)
  const guarded = (value, other) => (a) => call('when', [numeric(a), value(a), other], other.type)
  expect(
    evaluate(
      guarded((a) => cast(a, int64), literal(7n, int64)),
      column,
    ),
  ).toEqual([1n, 7n, 7n])
  expect(
    evaluate(
      guarded((a) => cast(cast(a, int64), string), literal('-', string)),
      column,
    ),
  ).toEqual(['1', '-', '-'])
  expect(evaluate((a) => call('and', [numeric(a), positive(a)], boolean), column)).toEqual([true, false, null])
  expect(() => evaluate((a) => call('and', [positive(a), numeric(a)], boolean), column)).toThrow(
    expect.objectContaining({ code: 'INVALID_VALUE', message: expect.stringMatching(/on "x" \(from column "a"\)/) }),
  )
  const max = 2n ** 63n - 1n
  expect(evaluate((a, b) => call('add', [a, call('abs', [b], int64)], int64), [int64, [max]], [int64, [null]])).toEqual(
    [null],
  )
  expect(evaluate((a) => call('coalesce', [a, call('mul', [a, a], int64)], int64), [int64, [max]])).toEqual([max])
})

test('text is chosen among literals and columns', () => {
  const texts = [literal('yes', string), literal(null, string)]
  expect(evaluate((a) => call('when', [a, ...texts], string), [boolean, [true, null]])).toEqual(['yes', null])
  expect(evaluate((a) => call('coalesce', [a, texts[0]], string), [string, [null, 'b']])).toEqual(['yes', 'b'])
})

test('an unused dictionary entry cannot fail', () => {
  const field = newField('a', string)
  const dictionary = newDictionary(columnFromScalars(['1', 'x'], string), true)
  const project = compileProjection([cast(field, int32)], [field])
  const run = (...indices) => {
    const columns = [dictionaryColumn(Int32Array.from(indices), dictionary)]
    return inArena((arena) => scalarsOf(project({ length: indices.length, columns }, arena)[0]))
  }
  expect(run(0, 0, 0)).toEqual([1n, 1n, 1n])
  expect(() => run(0, 1)).toThrow(/"x"/)
})

test.each([1, 7, 8, 9, 1000])('a filter of %i rows gives the true ones', (length) => {
  const values = Array.from({ length }, (_, i) => (i % 7 === 3 ? null : BigInt((i * 37) % 11)))
  const { fields, batch } = table([int32, values])
  const filter = compileFilter(call('lt', [fields[0], literal(6n, int32)], boolean), fields)
  const expected = values.flatMap((value, i) => (value !== null && value < 6n ? [i] : []))
  expect(inArena((arena) => [...filter(batch, arena)])).toEqual(expected)
})

test('huge expressions are split', () => {
  const numbers = Array.from({ length: 10_000 }, (_, i) => literal(BigInt(i), int64))
  const any = (a) => anyOf(numbers.map((number) => call('eq', [a, number], boolean)))
  expect(evaluate(any, [int64, [9999n, -1n, null]])).toEqual([true, false, null])
  const sum = (a) => numbers.reduce((total, number) => call('add', [total, number], int64), a)
  expect(evaluateConstant(sum(numbers[0]))).toBe(49_995_000n)
  expect(() => evaluate(sum, [int64, [2n ** 63n - 1000n]])).toThrow(/does not fit int64/)
})
