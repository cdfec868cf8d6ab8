import { col, lazyFrame } from 'downdraft'
import { expect, test } from 'vitest'

const SIZE = 10_000
const range = (length) => Array.from({ length }, (_, i) => i)
const frame = lazyFrame({ x: [1, 2, 3], y: [1.5, 2.5, 3.5] })
const linesOf = async (query) => (await query.explain()).split('\n')

test('10,000 filters become one', async () => {
  const query = range(SIZE).reduce((above, i) => above.filter(col('y').neq(i)), frame)
  expect((await linesOf(query)).filter((line) => line.includes('filter'))).toHaveLength(1)
})

test('10,000 levels of filters, projections and sorts', async () => {
  const query = range(SIZE / 4).reduce(
    (above, i) => above.filter(col('x').neq(-i)).withColumns(col('y').add(1)).sort('x').filter(col('y').gt(i)),
    frame,
  )
  expect((await linesOf(query)).at(-1)).toContain('scan memory [x, y]')
})

test('a column that doubles at each level is not written out', async () => {
  const query = range(200).reduce((above) => above.withColumns(col('y').add(col('y'))), frame)
  expect((await query.filter(col('y').gt(0)).explain()).length).toBeLessThan(50_000)
})

test('of 10,000 columns, only the one that is read is computed', async () => {
  const query = frame.withColumns(...range(SIZE).map((i) => col('y').add(i).alias(`c${i}`))).select('c77')
  expect(await linesOf(query)).toEqual(['select y + 77 as c77', '  scan memory [y]'])
})

test('10,000 alternatives become a list', async () => {
  const predicate = range(SIZE).reduce((before, i) => before.or(col('x').eq(i + 3)), col('x').eq(-1))
  expect((await linesOf(frame.filter(predicate)))[0]).toBe(
    'filter x in [-1, 3, 4, 5, 6, 7, 8, 9, 10, 11, ... 9991 more]',
  )
})
