import { sqlName } from '../kinds.js'
import {
  columnTerm,
  extend,
  named,
  namesCode,
  type OperatorEntry,
  outputCode,
  outputSql,
  ROW,
  usable,
} from '../query.js'
import { need } from '../term.js'

export default {
  join: {
    weight: 3,
    apply(input, builder) {
      const { random } = builder
      // Joins multiply rows, so a query has few.
      need(input.code.split(/join\(/i).length < 3)
      const other = builder.query(random.between(0, 2))
      need(!/join\(/i.test(other.code))
      const keys = random.some(usable(input), 1, random.chance(0.7) ? 1 : 2).map((key) => {
        const match = random.pick(usable(other).filter(({ kind }) => kind === key.kind))
        need(match)
        return named(columnTerm(match), key.name)
      })
      need(keys.length > 0)
      const identifying = other.columns.filter(({ name }) => other.unique?.includes(name))
      const carried = [...identifying, ...random.some(other.columns, 1, 3)].map((column) =>
        named(columnTerm(column), builder.fresh('j')),
      )

      const [how, nullsEqual] = [random.pick(['inner', 'inner', 'left', 'left', 'semi', 'anti']), random.chance(0.25)]
      const [on, outputs] = [keys.map(({ name }) => name), [...keys, ...carried]]
      const right = `${other.code.replaceAll('\n', '\n  ')}\n    .select(${outputs.map(outputCode).join(', ')})`
      const options = `{ on: ${namesCode(on)}, how: '${how}', nullsEqual: ${nullsEqual} }`
      const matches = on.map(sqlName).map((key) => `l.${key} ${nullsEqual ? 'is not distinct from' : '='} r.${key}`)
      const from = `from ${input.name} l ${how} join (select ${outputs.map(outputSql)} from ${other.name}) r
        on ${matches.join(' and ')}`
      if (how === 'semi' || how === 'anti') {
        const sql = `select l.* replace (0 as ${ROW}) ${from}`
        return extend(input, builder, { code: `join(${right}, ${options})`, sql, other, ordered: false })
      }
      return extend(input, builder, {
        code: `${random.pick(['join', 'filteredJoin'])}(${right}, ${options})`,
        sql: `select l.* replace (0 as ${ROW}), ${carried.map(({ name }) => name)} ${from}`,
        other,
        columns: [...input.columns, ...carried],
        unique: other.unique && input.unique?.concat(carried.slice(0, identifying.length).map(({ name }) => name)),
        ordered: false,
      })
    },
  },
} satisfies Record<string, OperatorEntry>
