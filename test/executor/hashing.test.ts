import { col, lazyFrame, len, types } from 'downdraft'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'

const KEYS = {
  small: [types.int32, fc.integer({ min: -3, max: 3 })],
  spread: [types.int64, fc.constantFrom(0, 1, -1, 2 ** 31 - 1, -(2 ** 31), 2 ** 31, 2 ** 32 + 1, 70_000, 2 ** 52)],
  growing: [types.int64, fc.integer({ min: -50_000, max: 50_000 })],
  unsigned: [types.uint32, fc.constantFrom(0, 5, 2 ** 31, 2 ** 32 - 1)],
  float: [types.float64, fc.constantFrom(0, -0, Number.NaN, 1.5, Infinity)],
  wide: [types.decimal(30, 1), fc.constantFrom('0.0', '-0.1', '1844674407370955161.6', '429496729.6')],
  flag: [types.boolean, fc.boolean()],
  text: [types.string, fc.constantFrom('', 'a', 'a\0', 'A', 'é', '12345678', '123456789', 'a long key', 'a long kez')],
  list: [types.list(types.string), fc.array(fc.constantFrom('', 'a', null), { maxLength: 2 })],
}

const keyNames = fc.uniqueArray(fc.constantFrom(...Object.keys(KEYS)), { minLength: 1, maxLength: 3 })
const rowsOf = (names) =>
  fc.array(fc.record(Object.fromEntries(names.map((name) => [name, fc.option(KEYS[name][1])]))), {
    maxLength: 60,
    size: 'max',
  })
const runOptions = fc.record({ batchSize: fc.constantFrom(1, 3, undefined), threads: fc.constantFrom(1, 2) })

function frameOf(rows, names, id) {
  const columns = Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name])]))
  const schema = Object.fromEntries(names.map((name) => [name, KEYS[name][0]]))
  return lazyFrame({ ...columns, [id]: rows.map((_, i) => i) }, { schema: { ...schema, [id]: types.int64 } })
}

const keyOf = (row, names) =>
  JSON.stringify(names.map((name) => (typeof row[name] === 'number' ? String(row[name]) : row[name])))
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort()

test('groups are those of a plain map, on any keys, batch size and thread count', async () => {
  const cases = keyNames.chain((names) => fc.tuple(fc.constant(names), rowsOf(names), runOptions))
  const property = fc.asyncProperty(cases, async ([names, rows, options]) => {
    const groups = new Map()
    for (const [i, row] of rows.entries()) groups.set(keyOf(row, names), [...(groups.get(keyOf(row, names)) ?? []), i])
    const result = await frameOf(rows, names, 'id')
      .groupBy(...names)
      .agg(len(), col('id').sum().alias('sum'), col('id').last().alias('last'))
      .collect(options)
    const expected = [...groups].map(([key, ids]) => [key, ids.length, ids.reduce((a, b) => a + b), ids.at(-1)])
    expect(sorted(result.toRows().map((row) => [keyOf(row, names), row.len, row.sum, row.last]))).toEqual(
      sorted(expected),
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

function nestedLoops(left, right, names, how, nullsEqual) {
  const match = (a, b) => keyOf(a, names) === keyOf(b, names) && (nullsEqual || names.every((name) => a[name] !== null))
  const pairs = left.flatMap((a, i) => {
    const found = right.flatMap((b, j) => (match(a, b) ? [[i, j]] : []))
    if (how === 'semi' || how === 'anti') return found.length > 0 === (how === 'semi') ? [[i, null]] : []
    return found.length === 0 && (how === 'left' || how === 'full') ? [[i, null]] : found
  })
  const unmatched = right.flatMap((b, j) => (left.some((a) => match(a, b)) ? [] : [[null, j]]))
  return how === 'right' || how === 'full' ? [...pairs, ...unmatched] : pairs
}

describe.each([
  ...['inner', 'left', 'right', 'full', 'semi', 'anti'].map((how) => ['join', how]),
  ['filteredJoin', 'inner'],
  ['filteredJoin', 'left'],
])('%s, %s', (method, how) => {
  test('pairs rows as nested loops do', async () => {
    const cases = keyNames.chain((names) =>
      fc.tuple(fc.constant(names), rowsOf(names), rowsOf(names), fc.boolean(), runOptions),
    )
    const property = fc.asyncProperty(cases, async ([names, left, right, nullsEqual, options]) => {
      const joined = frameOf(left, names, 'l')[method](frameOf(right, names, 'r'), { on: names, how, nullsEqual })
      const pairs = (await joined.collect(options)).toRows().map((row) => [row.l, row.r ?? null])
      expect(sorted(pairs)).toEqual(sorted(nestedLoops(left, right, names, how, nullsEqual)))
    })
    await fc.assert(property, { seed: 2, numRuns: 60 })
  })
})
