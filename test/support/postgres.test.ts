import { expect, test } from 'vitest'
import { postgresSchema, testOnRealPostgres } from './postgres.js'

const schema = await postgresSchema()

test('a test file works in a schema of its own', async () => {
  expect(await schema.run('select current_schema() as name')).toEqual([{ name: schema.name }])
})

testOnRealPostgres('the test database sorts linguistically, so that collation faults show', async () => {
  expect(await schema.run(`select 'a' < 'B' as linguistic`)).toEqual([{ linguistic: true }])
})
