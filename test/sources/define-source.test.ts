import { tableFromArrays } from 'apache-arrow'
import { col, defineSource, len, types } from 'downdraft'
import { expect, test } from 'vitest'

const schema = { id: types.int32, name: types.string }
const sourceOf = (...batches) =>
  defineSource({
    name: 'people',
    schema,
    async *read() {
      yield* batches
    },
  })

test('a source may ignore every hint, and mix arrays with Arrow', async () => {
  const people = sourceOf(
    { id: [1, 2], name: ['a', 'b'], extra: [] },
    tableFromArrays({ name: ['c', 'd'], id: [3, 4] }),
  )
  const found = await people.filter(col('id').gt(1)).select('name').head(2).collect()
  expect(found.toColumns()).toEqual({ name: ['b', 'c'] })
})

test('a source is told the columns, the predicate and the limit', async () => {
  const requests = []
  const people = defineSource({
    name: 'people',
    schema,
    async *read(request) {
      requests.push(request)
      yield Object.fromEntries(request.columns.map((name) => [name, name === 'id' ? [1, 2] : ['a', 'b']]))
    },
  })
  await people.filter(col('id').gt(1)).select('id').collect()
  await people.select('name').head(1).collect()
  expect((await people.select(len()).collect()).item()).toBe(2)
  expect(requests).toMatchObject([
    { columns: ['id'], limit: undefined },
    { columns: ['name'], predicate: undefined, limit: 1 },
    { columns: ['id'] },
  ])
  expect(String(requests[0].predicate)).toMatch(/id.*1/)
})

test.each([
  [{ id: [1] }, /lacks the column "name"/],
  [{ id: [1], name: [] }, /"name" has 0 values/],
  [{ id: [1.5], name: ['a'] }, /1.5 does not fit int32/],
  [tableFromArrays({ id: ['1'], name: ['a'] }), /is string, but the schema says int32/],
  [[{ id: 1, name: 'a' }], /Yield Arrow batches or columns/],
])('a batch that breaks the schema is refused (%#)', async (batch, message) => {
  await expect(sourceOf(batch).collect()).rejects.toThrow(message)
})

test('a failure after some rows fails the query, with its cause', async () => {
  const cause = new Error('lost')
  async function* read() {
    yield { id: [1], name: ['a'] }
    throw cause
  }
  const failed = defineSource({ name: 'people', schema, read }).collect()
  await expect(failed).rejects.toMatchObject({ code: 'SOURCE_FAILED', cause, message: 'Source "people" failed: lost' })
})
