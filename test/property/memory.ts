import { type LazyFrame, lazyFrame } from 'downdraft'
import { evaluate, tables } from './check.js'
import { kinds } from './kinds.js'
import { storedColumns, type Table } from './tables.js'

function frameOf({ rows }: Table): LazyFrame {
  const columns = storedColumns.map(({ name, kind }, i) => {
    const values = rows.map((row) => (row[i] === null ? 'null' : kinds[kind].code(row[i]!)))
    return [name, evaluate(`[${values}]`)]
  })
  const schema = Object.fromEntries(storedColumns.map(({ name, type }) => [name, evaluate(type)]))
  return lazyFrame(Object.fromEntries(columns), { schema })
}

const frames = new Map(tables.map((table) => [table.name, frameOf(table)]))

export const memoryTable = (name: string) => frames.get(name)!
