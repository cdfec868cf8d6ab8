import { closeConnections, scanDb } from 'downdraft'
import { afterAll } from 'vitest'
import { postgresSchema } from '../support/postgres.js'
import { checkRandomQueries, tables } from './check.js'
import { sqlText } from './kinds.js'
import { memoryTable } from './memory.js'
import { LABELS, tableSql } from './tables.js'

const schema = await postgresSchema()
afterAll(closeConnections)

await schema.run(`create type label as enum (${LABELS.map(sqlText)}); create domain blob as bytea`)
for (const table of tables) {
  const literalOf = (text, { kind }) => sqlText(kind === 'binary' ? `\\x${text.replaceAll('\\x', '')}` : text)
  await schema.run(tableSql(table, ({ sqlType }) => sqlType, literalOf))
}

const table = (name) => scanDb({ table: `${schema.name}.${name}` }, schema.url)
const excuses = (error) => /value out of range: (overflow|underflow)/.test(error.cause?.message)

await checkRandomQueries([
  { name: 'pushdown', table, excuses },
  { name: 'no pushdown', table, options: { pushdown: false } },
  { name: 'not optimized', table, options: { optimize: false } },
  {
    name: 'SQL text, batch size 1',
    table: (name) => scanDb(`select * from ${schema.name}.${name}`, schema.url),
    options: { batchSize: 1 },
    excuses,
  },
  { name: 'memory joined to PostgreSQL', table: (name, position) => (position ? table : memoryTable)(name), excuses },
])
