import { asDouble, call, type FunctionEntry, type Term } from '../term.js'

const INTEGER_TYPES = Object.entries({ int8: 'tinyint', int16: 'smallint', int32: 'integer', int64: 'bigint' })

/** DuckDB's casts round, and accept more kinds of text. */
function wholePart({ kind, sql }: Term): string {
  if (kind === 'string') return `case when regexp_full_match(${sql}, '[+-]?[0-9]+') then ${sql} end`
  return kind === 'float' || kind === 'decimal' ? `trunc(${sql})` : sql
}

export default {
  toInteger: {
    gives: ['int'],
    weight: 2,
    make(scope) {
      const a = scope.term('int', 'float', 'decimal', 'string', 'boolean')
      const [type, sqlType] = scope.random.pick(INTEGER_TYPES)
      const sql = `try_cast(try_cast(${wholePart(a)} as hugeint) as ${sqlType})::bigint`
      if (scope.random.chance(0.4)) {
        return call([a], { kind: 'int', code: `${a.code}.cast(types.${type}, { strict: false })`, sql })
      }
      const failsIf = `(${a.sql} is not null and ${sql} is null)`
      return call([a], { kind: 'int', code: `${a.code}.cast(types.${type})`, sql, failsIf })
    },
  },
  toFloat: {
    gives: ['float'],
    make(scope) {
      const a = scope.term('int', 'float32', 'decimal')
      return call([a], { kind: 'float', code: `${a.code}.cast(types.float64)`, sql: asDouble(a) })
    },
  },
  intToDecimal: {
    gives: ['decimal'],
    make(scope) {
      const a = scope.term('int')
      const code = `${a.code}.cast(types.decimal(6, 2), { strict: false })`
      return call([a], { kind: 'decimal', digits: [4, 2], code, sql: `try_cast(${a.sql} as decimal(6, 2))` })
    },
  },
  toText: {
    gives: ['string'],
    make(scope) {
      const a = scope.term('int', 'boolean', 'date')
      return call([a], { kind: 'string', code: `${a.code}.cast(types.string)`, sql: `${a.sql}::varchar` })
    },
  },
  toDate: {
    gives: ['date'],
    weight: 2,
    make(scope) {
      const a = scope.term('datetime', 'instant')
      return call([a], { kind: 'date', code: `${a.code}.cast(types.date)`, sql: `${a.sql}::date` })
    },
  },
  toDatetime: {
    gives: ['datetime'],
    make(scope) {
      const a = scope.term('date')
      return call([a], { kind: 'datetime', code: `${a.code}.cast(types.datetime('us'))`, sql: `${a.sql}::timestamp` })
    },
  },
} satisfies Record<string, FunctionEntry>
