import { aggregates } from '../functions/aggregates.js'
import { columnTerm, extend, named, type OperatorEntry, outputCode, outputSql, ROW, usable } from '../query.js'
import { need } from '../term.js'

export default {
  groupByDynamic: {
    weight: 1,
    apply(input, builder) {
      const { random } = builder
      const indexes = usable(input).filter(({ kind }) => kind === 'datetime')
      need(indexes.length > 0)
      const index = random.pick(indexes)
      const [every, unit] = random.pick(Object.entries({ '1mo': 'month', '1d': 'day', '1h': 'hour' }))
      const { sql } = columnTerm(index)
      const key = { ...columnTerm(index), sql: `date_trunc('${unit}', ${sql})::timestamp` }
      const values = random.times(1, 3, () =>
        named(random.pick(Object.values(aggregates))(builder.scope(input), ''), builder.fresh('a')),
      )
      need(values.every(({ code }) => !/\.(first|last)\(/.test(code)))
      const from = `${input.name} where ${sql} is not null group by ${key.sql}`
      return extend(input, builder, {
        code: `groupByDynamic(${JSON.stringify(index.name)}, { every: '${every}' }).agg(${values.map(outputCode).join(', ')})`,
        sql: `select ${[key, ...values].map(outputSql)}, 0 as ${ROW} from ${from}`,
        evaluates: values,
        from,
        columns: [key, ...values],
        unique: [key.name],
        ordered: false,
      })
    },
  },
} satisfies Record<string, OperatorEntry>
