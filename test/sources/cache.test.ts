import { col, defineSource, types } from 'downdraft'
import { expect, test } from 'vitest'

/** A source that gives its rows in the opposite order on each read. */
function shuffling(ids = [3, 1, 2]) {
  const state = { ids, reads: [], before: async () => {} }
  const frame = defineSource({
    name: 'shuffling',
    schema: { id: types.int64, a: types.int64, b: types.string },
    async *read({ columns }) {
      state.reads.push(columns.toSorted())
      await state.before()
      const id = state.ids.reverse()
      yield { id, a: id.map((n) => n * 10), b: id.map((n) => `b${n}`) }
    },
  })
  return { state, frame, cached: frame.cache({ orderBy: 'id' }) }
}

const columns = async (frame, options?) => (await frame.collect(options)).toColumns()

test('a max and then a min of a computed column read the source once', async () => {
  const { state, frame } = shuffling()
  const cached = frame.withColumns(col('a').add(1).alias('c')).cache({ orderBy: 'id' })
  expect(await columns(cached.select(col('c').max()))).toEqual({ c: [31] })
  expect(await columns(cached.select(col('c').min()))).toEqual({ c: [11] })
  expect(state.reads).toHaveLength(1)
})

test('only missing columns are fetched, and they line up by key', async () => {
  const { state, cached } = shuffling()
  expect(await columns(cached.filter(col('a').gt(10)).select('a'))).toEqual({ a: [20, 30] })
  expect(await columns(cached)).toEqual({ id: [1, 2, 3], a: [10, 20, 30], b: ['b1', 'b2', 'b3'] })
  expect(state.reads).toEqual([
    ['a', 'id'],
    ['b', 'id'],
  ])
})

test('when the source has other keys, every column is fetched again', async () => {
  const { state, cached } = shuffling()
  await cached.select('a').collect()
  state.ids = [2, 3, 4]
  expect(await columns(cached.select('a', 'b'))).toEqual({ a: [20, 30, 40], b: ['b2', 'b3', 'b4'] })
})

test('two collects at once fill it once', async () => {
  const { state, cached } = shuffling()
  const [first, second] = await Promise.all([columns(cached), columns(cached)])
  expect(first).toEqual(second)
  expect(state.reads).toHaveLength(1)
})

test('cancelling the collect that fills it leaves another whole', async () => {
  const { state, cached } = shuffling()
  const controller = new AbortController()
  state.before = async () => controller.abort()
  const results = await Promise.allSettled([columns(cached, { signal: controller.signal }), columns(cached)])
  expect(results).toMatchObject([{ reason: { code: 'CANCELLED' } }, { value: { id: [1, 2, 3] } }])
})

test('the key must exist and be unique', async () => {
  const { frame, cached } = shuffling([1, 2, 1])
  await expect(cached.collect()).rejects.toThrow(/several rows have id = 1/)
  await expect(frame.cache({ orderBy: ['b', 'a'] }).collect()).rejects.toThrow(/b = b1, a = 10/)
  await expect(frame.cache({ orderBy: 'di' }).collect()).rejects.toMatchObject({ code: 'COLUMN_NOT_FOUND' })
})

test('an empty result is cached too', async () => {
  const { state, cached } = shuffling([])
  expect([(await cached.collect()).height, (await cached.collect()).height]).toEqual([0, 0])
  expect(state.reads).toHaveLength(1)
})
