import { sqlName } from '../kinds.js'
import { extend, namesCode, type OperatorEntry, ROW, usable } from '../query.js'
import { need } from '../term.js'

const sort: OperatorEntry = {
  weight: 2,
  apply(input, builder) {
    const { random } = builder
    need(input.unique)
    const keys = [...new Set([...random.some(usable(input), 1, 2).map(({ name }) => name), ...input.unique])]
    need(keys.length > 0)
    const [descending, nullsLast] = [keys.map(() => random.chance(0.4)), random.chance(0.4)]
    const order = keys.map(
      (key, i) => `${sqlName(key)} ${descending[i] ? 'desc' : 'asc'} nulls ${nullsLast ? 'last' : 'first'}`,
    )
    return extend(input, builder, {
      code: `sort(${namesCode(keys)}, { descending: [${descending}], nullsLast: ${nullsLast} })`,
      sql: `select * replace (row_number() over (order by ${order}) as ${ROW}) from ${input.name}`,
      ordered: true,
    })
  },
}

export default {
  sort,
  filter: {
    weight: 6,
    apply(input, builder) {
      const test = builder.scope(input).term('boolean')
      // The projection keeps DuckDB's own filter pushdown out of the reference.
      const sql = `select * exclude (_keep) from (select *, ${test.sql} as _keep from ${input.name} offset 0) where _keep`
      return extend(input, builder, {
        code: `${builder.random.chance(0.1) ? 'filterNoPushdown' : 'filter'}(${test.code})`,
        sql,
        evaluates: [test],
      })
    },
  },
  slice: {
    weight: 2,
    apply(unsorted, builder) {
      const input = unsorted.ordered ? unsorted : sort.apply(unsorted, builder)
      const [offset, count] = [builder.random.pick([0, 0, 1, 5]), builder.random.pick([0, 1, 3, 10, 40])]
      return extend(input, builder, {
        code: offset === 0 ? `head(${count})` : `slice(${offset}, ${count})`,
        sql: `select * from ${input.name} order by ${ROW} limit ${count} offset ${offset}`,
      })
    },
  },
} satisfies Record<string, OperatorEntry>
