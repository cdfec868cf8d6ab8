import { windows } from '../functions/windows.js'
import { KINDS, sqlName } from '../kinds.js'
import {
  type Builder,
  columnTerm,
  extend,
  named,
  type OperatorEntry,
  type Output,
  outputCode,
  outputSql,
  type Query,
  ROW,
  usable,
} from '../query.js'
import { need } from '../term.js'

/** What is still known to be unique when only the `kept` columns stay as they were. */
function uniqueAmong({ unique }: Query, kept: readonly { name: string }[]) {
  return unique?.every((key) => kept.some(({ name }) => name === key)) ? unique : undefined
}

function project(input: Query, builder: Builder, code: string, outputs: Output[], unique: Query['unique']): Query {
  const sql = `select ${outputs.map(outputSql)}, ${ROW} from ${input.name}`
  return extend(input, builder, { code, sql, evaluates: outputs, columns: outputs, unique })
}

function withColumns(input: Query, builder: Builder, added: Output[]): Query {
  const outputs = new Map([...input.columns.map(columnTerm), ...added].map((output) => [output.name, output]))
  const kept = input.columns.filter((column) => !added.some(({ name }) => name === column.name))
  const code = `withColumns(${added.map(outputCode).join(', ')})`
  return project(input, builder, code, [...outputs.values()], uniqueAmong(input, kept))
}

const computed = (input: Query, builder: Builder) => named(builder.scope(input).term(...KINDS), builder.fresh('c'))

export default {
  withColumns: {
    weight: 4,
    apply(input, builder) {
      const added = builder.random.times(1, 3, () => computed(input, builder))
      if (builder.random.chance(0.3)) added[0] = named(added[0]!, builder.random.pick(input.columns).name)
      return withColumns(input, builder, added)
    },
  },
  window: {
    weight: 3,
    apply(input, builder) {
      const { random } = builder
      const term = random.pick(Object.values(windows))(builder.scope(input), input, random.some(usable(input), 0, 2))
      return withColumns(input, builder, [named(term, builder.fresh('w'))])
    },
  },
  withRowIndex: {
    apply(input, builder) {
      need(input.ordered)
      const [name, offset] = [builder.fresh('i'), builder.random.pick([0, 7, 2 ** 32 - 2])]
      const index = named({ kind: 'int', code: '', sql: `(row_number() over (order by ${ROW}) + ${offset - 1})` }, name)
      const code = `withRowIndex('${name}', ${offset})`
      return project(input, builder, code, [index, ...input.columns.map(columnTerm)], input.unique)
    },
  },
  select: {
    weight: 2,
    apply(input, builder) {
      const { random } = builder
      const keys = input.columns.filter(({ name }) => input.unique?.includes(name) && random.chance(0.7))
      const kept = [...new Set([...random.some(input.columns, 1, 5), ...keys])]
      const added = random.times(0, 2, () => computed(input, builder))
      const code = `select(${[...kept.map(({ name }) => JSON.stringify(name)), ...added.map(outputCode)].join(', ')})`
      return project(input, builder, code, [...kept.map(columnTerm), ...added], uniqueAmong(input, kept))
    },
  },
  drop: {
    apply(input, builder) {
      const dropped = builder.random.pick(input.columns)
      const kept = input.columns.filter((column) => column !== dropped)
      need(kept.length > 0)
      const sql = `select * exclude (${sqlName(dropped.name)}) from ${input.name}`
      const code = `drop(${JSON.stringify(dropped.name)})`
      return extend(input, builder, { code, sql, columns: kept, unique: uniqueAmong(input, kept) })
    },
  },
  /** Swaps two names, which shows any rule that goes by name. */
  rename: {
    apply(input, builder) {
      const [a, b = builder.fresh('r')] = builder.random.some(input.columns, 1, 2).map(({ name }) => name)
      const swap = (name: string) => (name === a ? b : name === b ? a! : name)
      const changed = input.columns.filter(({ name }) => swap(name) !== name).map(({ name }) => [name, swap(name)])
      const outputs = input.columns.map((column) => named(columnTerm(column), swap(column.name)))
      return project(
        input,
        builder,
        `rename(${JSON.stringify(Object.fromEntries(changed))})`,
        outputs,
        input.unique?.map(swap),
      )
    },
  },
} satisfies Record<string, OperatorEntry>
