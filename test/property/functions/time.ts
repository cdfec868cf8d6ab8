import { call, type FunctionEntry } from '../term.js'

/** DuckDB's name for each part. */
export const PARTS = {
  year: 'year',
  isoYear: 'isoyear',
  quarter: 'quarter',
  month: 'month',
  week: 'week',
  day: 'day',
  weekday: 'isodow',
  ordinalDay: 'doy',
  hour: 'hour',
  minute: 'minute',
  second: 'second',
}
const CLOCK_PARTS = ['hour', 'minute', 'second']
const FRACTIONS = Object.entries({ millisecond: '// 1000', microsecond: '', nanosecond: '* 1000' })
const BUCKETS = Object.entries({ '1y': 'year', '1q': 'quarter', '1mo': 'month', '1w': 'week', '1d': 'day' })
const STEPS = Object.entries({ '1mo': '1 month', '-1y': '-1 year', '2w': '14 days', '-1mo1d': '-1 month -1 day' })
const TOTALS = Object.entries({
  Days: 864e8,
  Hours: 36e8,
  Minutes: 6e7,
  Seconds: 1e6,
  Milliseconds: 1e3,
  Microseconds: 1,
})

/** Keeps a moved value within the years that both engines print alike. */
const moved = (a, code: string, sql: string) =>
  call([a], {
    kind: a.kind,
    code: `when(${a.code}.dt.year().isBetween(1000, 9000)).then(${code}).otherwise(null)`,
    sql: `case when year(${a.sql}) between 1000 and 9000 then (${sql})::${SQL_TYPES[a.kind]} end`,
  })
const SQL_TYPES = { date: 'date', datetime: 'timestamp', instant: 'timestamptz' }

export default {
  timePart: {
    gives: ['int'],
    make(scope) {
      const [name, part] = scope.random.pick(Object.entries(PARTS))
      const a = scope.term('datetime', 'instant', CLOCK_PARTS.includes(name) ? 'time' : 'date')
      return call([a], { kind: 'int', code: `${a.code}.dt.${name}()`, sql: `date_part('${part}', ${a.sql})` })
    },
  },
  timeCount: {
    gives: ['int'],
    make(scope) {
      const a = scope.term('datetime')
      const [fraction, scale] = scope.random.pick(FRACTIONS)
      const [total, size] = scope.random.pick(TOTALS)
      const [code, sql] = scope.random.pick([
        [`dt.${fraction}()`, `(microsecond(${a.sql}) % 1000000) ${scale}`],
        [`dt.epoch('us')`, `epoch_us(${a.sql})`],
        [`sub(datetime('1970-01-01T00:00')).dt.total${total}()`, `epoch_us(${a.sql}) // ${size}`],
      ])
      return call([a], { kind: 'int', code: `${a.code}.${code}`, sql })
    },
  },
  calendarStep: {
    gives: ['date', 'datetime', 'instant'],
    weight: 2,
    make(scope, kind) {
      const a = scope.term(kind)
      const [every, unit] = scope.random.pick(BUCKETS)
      const [by, interval] = scope.random.pick(STEPS)
      const wall = `${a.sql}::timestamp`
      const [code, sql] = scope.random.pick([
        [`dt.truncate('${every}')`, `date_trunc('${unit}', ${wall})`],
        [`dt.round('1d')`, `date_trunc('day', ${wall} + interval 12 hours)`],
        [`dt.offsetBy('${by}')`, `${wall} + interval '${interval}'`],
        [`add('${by}')`, `${wall} + interval '${interval}'`],
        ['dt.monthStart()', `date_trunc('month', ${wall})::date + ${wall}::time`],
        ['dt.monthEnd()', `last_day(${wall}) + ${wall}::time`],
      ])
      return code.includes('truncate')
        ? call([a], { kind, code: `${a.code}.${code}`, sql: `${sql}::${SQL_TYPES[kind]}` })
        : moved(a, `${a.code}.${code}`, sql)
    },
  },
  dateOrTime: {
    gives: ['date', 'time'],
    make(scope, kind) {
      const a = scope.term('datetime', 'instant')
      return call([a], { kind, code: `${a.code}.dt.${kind}()`, sql: `${a.sql}::timestamp::${kind}` })
    },
  },
  wallClock: {
    gives: ['datetime'],
    make(scope) {
      const a = scope.term('instant')
      const code = `${a.code}.dt.convertTimeZone('Europe/Paris').dt.replaceTimeZone(null)`
      const clocks = moved(a, code, `timezone('Europe/Paris', ${a.sql})`)
      return { ...clocks, kind: 'datetime', sql: `${clocks.sql}::timestamp` }
    },
  },
  strftime: {
    gives: ['string'],
    make(scope) {
      const a = scope.term('date', 'datetime')
      const format = scope.random.pick(['%d/%m %H:%M', '%a %b %-d', '%j %I %p'])
      return call([a], {
        kind: 'string',
        code: `${a.code}.dt.strftime('${format}')`,
        sql: `strftime(${a.sql}, '${format}')`,
      })
    },
  },
} satisfies Record<string, FunctionEntry>
