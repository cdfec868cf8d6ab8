import { aggregates } from '../functions/aggregates.js'
import { columnTerm, extend, named, type OperatorEntry, outputCode, outputSql, ROW, usable } from '../query.js'

export default {
  aggregate: {
    weight: 4,
    apply(input, builder) {
      const { random } = builder
      const keys = random.some(usable(input), 0, 2).map((key) => ({ ...columnTerm(key), looseZero: true }))
      const values = random.times(1, 4, () =>
        named(random.pick(Object.values(aggregates))(builder.scope(input), ''), builder.fresh('a')),
      )
      const [columns, list] = [[...keys, ...values], values.map(outputCode).join(', ')]
      const from = `${input.name} group by (${keys.map((key) => key.sql)})`
      return extend(input, builder, {
        code: keys.length > 0 ? `groupBy(${keys.map((key) => key.code).join(', ')}).agg(${list})` : `select(${list})`,
        sql: `select ${columns.map(outputSql)}, 0 as ${ROW} from ${from}`,
        evaluates: values,
        from,
        columns,
        unique: keys.map((key) => key.name),
        ordered: false,
      })
    },
  },
} satisfies Record<string, OperatorEntry>
