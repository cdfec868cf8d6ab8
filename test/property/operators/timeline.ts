import { sqlName } from '../kinds.js'
import {
  type Builder,
  columnTerm,
  extend,
  named,
  namesCode,
  type OperatorEntry,
  outputCode,
  outputSql,
  type Query,
  ROW,
  usable,
} from '../query.js'
import { need } from '../term.js'

const POINT_KINDS = ['int', 'float', 'date', 'time', 'datetime', 'instant']

/** A right side with `by` keys and some points of the left point's kind, in an order that settles all ties. */
function sides(input: Query, builder: Builder, pointCount: number) {
  const { random } = builder
  const other = builder.query(random.between(0, 2))
  need(other.unique?.length && !/join/i.test(other.code + input.code))
  const on = random.pick(usable(input).filter(({ kind }) => POINT_KINDS.includes(kind)))
  need(on)
  const like = (column) => {
    const match = random.pick(usable(other).filter(({ kind }) => kind === column.kind))
    need(match)
    return named(columnTerm(match), builder.fresh('j'))
  }
  const by = random.some(usable(input), 0, 2)
  const [keys, points] = [by.map(like), random.times(pointCount, pointCount, () => like(on))]
  const ids = other.columns
    .filter(({ name }) => other.unique.includes(name))
    .map((column) => named(columnTerm(column), builder.fresh('j')))
  const outputs = [...keys, ...points, ...ids]
  const names = (columns) => columns.map(({ name }) => name)
  return {
    other,
    on,
    points: names(points),
    ids: names(ids),
    carried: [...points, ...ids],
    code: `${other.code}.select(${outputs.map(outputCode)}).sort(${namesCode(names(ids))})`,
    by: `byLeft: ${namesCode(names(by))}, byRight: ${namesCode(names(keys))}`,
    from: `(select *, row_number() over () as _left from ${input.name}) l`,
    right: `(select *, row_number() over (order by ${ids.map(({ name }) => `${name} nulls first`)}) as _right
      from (select ${outputs.map(outputSql)} from ${other.name})) r`,
    equal: ['true', ...by.map(({ name }, i) => `l.${sqlName(name)} = r.${keys[i].name}`)].join(' and '),
  }
}

export default {
  joinAsof: {
    apply(input, builder) {
      const {
        other,
        on,
        points: [point],
        carried,
        code,
        by,
        from,
        right,
        equal,
      } = sides(input, builder, 1)
      const strategy = builder.random.pick(
        on.kind === 'int' ? ['backward', 'forward', 'nearest'] : ['backward', 'forward'],
      )
      const tolerance = on.kind === 'int' ? builder.random.pick([undefined, 0, 3]) : undefined
      const distance = `abs(r.${point}::hugeint - l.${sqlName(on.name)}::hugeint)`
      const [side, order] = {
        backward: [`<= l.${sqlName(on.name)}`, `${point} desc, _right desc`],
        forward: [`>= l.${sqlName(on.name)}`, `${point}, _right`],
        nearest: [`is not null and l.${sqlName(on.name)} is not null`, `${distance}, ${point} desc, _right desc`],
      }[strategy]
      const within = tolerance === undefined ? '' : `and ${distance} <= ${tolerance}`
      return extend(input, builder, {
        code: `joinAsof(${code}, { leftOn: ${JSON.stringify(on.name)}, rightOn: '${point}', ${by}, strategy: '${strategy}', tolerance: ${tolerance} })`,
        sql: `select l.* exclude (_left), ${carried.map(({ name }) => name)} from ${from} left join ${right}
          on ${equal} and r.${point} ${side} ${within} qualify row_number() over (partition by _left order by ${order}) = 1`,
        other,
        columns: [...input.columns, ...carried],
      })
    },
  },
  joinBetween: {
    apply(input, builder) {
      const {
        other,
        on,
        points: [start, end],
        ids,
        carried,
        code,
        by,
        from,
        right,
        equal,
      } = sides(input, builder, 2)
      const [how, matches] = [builder.random.pick(['left', 'inner']), builder.random.pick(['latest', 'all'])]
      const [point, latestFirst] = [`l.${sqlName(on.name)}`, `${start} desc, _right desc`]
      return extend(input, builder, {
        code: `joinBetween(${code}, { on: ${JSON.stringify(on.name)}, start: '${start}', end: '${end}', ${by}, how: '${how}', matches: '${matches}' })`,
        sql: `select l.* exclude (_left) replace (row_number() over (order by ${ROW}, ${latestFirst}) as ${ROW}), ${carried.map(({ name }) => name)}
          from ${from} ${how} join ${right} on ${equal} and r.${start} <= ${point} and coalesce(${point} <= r.${end}, true)
          ${matches === 'latest' ? `qualify row_number() over (partition by _left order by ${latestFirst}) = 1` : ''}`,
        other,
        columns: [...input.columns, ...carried],
        unique: input.unique?.concat(ids),
      })
    },
  },
} satisfies Record<string, OperatorEntry>
