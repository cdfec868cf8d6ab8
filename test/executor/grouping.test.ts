import { tableFromArrays } from 'apache-arrow'
import { expect, test } from 'vitest'
import { col, fromArrow, len, when } from '../../src/index.js'

const ints = (length, at) => Int32Array.from({ length }, (_, row) => at(row))
const frameOf = async (columns) => (await fromArrow(tableFromArrays(columns)).collect()).lazy()

function scattered(length, limit) {
  let state = 1
  return ints(length, () => {
    state = (state * 48271) % 2147483647
    return state % limit
  })
}

async function checkGroups(keys) {
  const expected = new Map()
  for (const [row, key] of keys.entries()) {
    const group = expected.get(key) ?? { n: 0, first: row }
    group.n++
    expected.set(key, group)
  }
  const frame = await frameOf({ key: keys, row: ints(keys.length, (row) => row) })
  const result = await frame.groupBy('key').agg(len().alias('n'), col('row').first()).collect({ threads: 2 })
  const rows = result.toRows()
  expect(rows.length).toBe(expected.size)
  const isWrong = ({ key, n, row }) => Number(n) !== expected.get(key).n || row !== expected.get(key).first
  expect(rows.filter(isWrong)).toEqual([])
}

test('keys that ascend and then start again keep their groups', () =>
  checkGroups(ints(60_000, (row) => Math.floor((row % 40_000) / 3) - 5000)))

test('many scattered groups are each given once, with their first rows', () => checkGroups(scattered(300_000, 600_000)))

test.each([
  ['sorted', ints(100_003, (row) => row >> 2)],
  ['scattered', scattered(100_003, 30_000)],
])('a filter of join keys keeps every match among %s keys', async (_, keys) => {
  const wanted = new Set(ints(900, (row) => 1000 + row * 23))
  const [facts, few] = [await frameOf({ key: keys }), await frameOf({ key: Int32Array.from(wanted) })]
  const found = (await facts.join(few, { on: 'key' }).sort('key').collect()).toRows()
  expect(found.map(({ key }) => key)).toEqual([...keys.filter((key) => wanted.has(key)).sort()])
})

test.each(['inner', 'left', 'right', 'full'])('grouping before a %s join gives the same groups', async (how) => {
  const orNull = (name, every) => when(col(name).mod(every).neq(0)).then(col(name)).otherwise(null).alias(name)
  const sales = await frameOf({ buyer: scattered(80_000, 2000), amount: scattered(80_000, 977) })
  const buyers = await frameOf({ id: ints(3000, (row) => 500 + (row % 2500)) })
  const joined = buyers.join(sales.withColumns(orNull('amount', 7)), { leftOn: 'id', rightOn: 'buyer', how })
  const amount = col('amount')
  const key = how === 'right' ? 'buyer' : 'id'
  const calls = [amount.count().alias('n'), amount.sum().alias('sum'), amount.max().alias('max')]
  for (const aggregates of [calls, [...calls, len()]]) {
    const query = joined.groupBy(key).agg(...aggregates)
    const rowsOf = async (options) => (await query.sort(key).collect(options)).toRows()
    expect(await rowsOf({})).toEqual(await rowsOf({ optimize: false }))
  }
})
