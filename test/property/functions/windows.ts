import { KINDS, sqlName } from '../kinds.js'
import { namesCode, type Query, ROW, usable } from '../query.js'
import type { Random } from '../random.js'
import { anyOf, asDouble, type Column, call, checkedInteger, need, type Scope, type Term } from '../term.js'
import { aggregates, modest, summed } from './aggregates.js'
import { EXACT_VALUES } from './user.js'

/** Makes an expression that sees all the rows that share `keys`. */
export type WindowEntry = (scope: Scope, input: Query, keys: readonly Column[]) => Term

const names = (columns: readonly Column[]) => columns.map((column) => column.name)
const partition = (keys: readonly Column[]) => (keys.length > 0 ? `partition by ${names(keys).map(sqlName)}` : '')
const overCode = (keys: readonly Column[]) => (keys.length > 0 ? `.over(${namesCode(names(keys))})` : '')

export function timeColumn(random: Random, input: Query): Column {
  const column = random.pick(usable(input).filter(({ kind }) => ['date', 'datetime', 'instant'].includes(kind)))
  need(column)
  return column
}

export function rollingMean(scope: Scope, time: Column, days: number, keys: readonly Column[]): Term {
  const [a, t] = [modest(scope.term('int', 'float')), sqlName(time.name)]
  const frame = `order by epoch_us(${t}) range between ${days * 86_400e6 - 1} preceding and current row`
  return {
    kind: 'float',
    inexact: true,
    code: `${a.code}.rollingMeanBy(${JSON.stringify(time.name)}, '${days}d')${overCode(keys)}`,
    sql: `(case when ${t} is not null then avg(${a.sql}::double) over (${partition(keys)} ${frame}) end)`,
    fails: a.fails,
  }
}

/** The rows of each partition in an order that leaves no tie. */
function inOrder({ ordered, unique }: Query, keys: readonly Column[], reverse = false) {
  need(ordered || (unique?.length && keys.length > 0))
  const order = (ordered ? [ROW] : unique!).map(
    (name) => `${sqlName(name)} ${reverse ? 'desc nulls last' : 'nulls first'}`,
  )
  return {
    over: (frame = 'rows unbounded preceding') => `over (${partition(keys)} order by ${order} ${frame})`,
    suffix: ordered ? overCode(keys) : `.over(${namesCode(names(keys))}, { orderBy: ${namesCode(unique!)} })`,
  }
}

const shiftSql = (sql: string, by: number, over: string, fill = 'null') =>
  `${by < 0 ? 'lead' : 'lag'}(${sql}, ${Math.abs(by)}, ${fill}) ${over}`

/** A statistic of the frame `over`, which is null unless `present` holds. */
function rolling(scope: Scope, method: (name: string) => string, over: string, present: (a: string) => string): Term {
  const name = scope.random.pick(['Sum', 'Mean', 'Min', 'Max', 'Std', 'Var', 'Median'])
  const guarded = (a: string, sql: string) => `(case when ${present(a)} then ${sql} end)`
  if (name === 'Sum') {
    const [a, sum] = summed(scope, 'sum', (sql) => guarded(sql, `coalesce(sum(${sql}) ${over}, 0)`))
    return { ...sum, code: a.code + method(name), fails: anyOf([a.fails, sum.fails]) }
  }
  if (name === 'Min' || name === 'Max') {
    const a = scope.term(...KINDS)
    return { ...a, looseZero: true, code: a.code + method(name), sql: guarded(a.sql, `${name}(${a.sql}) ${over}`) }
  }
  // DuckDB refuses the variance of an infinity, which a modest column may hold.
  const a = modest({ ...scope.term('int', 'float'), modest: false })
  const fn = { Mean: 'avg', Std: 'stddev_samp', Var: 'var_samp', Median: 'median' }[name]
  const sql = guarded(a.sql, `${fn}(${a.sql}::double) ${over}`)
  return { kind: 'float', inexact: true, code: a.code + method(name), sql, fails: a.fails }
}

export const windows: Record<string, WindowEntry> = {
  aggregate(scope, _, keys) {
    const term = scope.random.pick(Object.values(aggregates))(scope, `over (${partition(keys)})`)
    return { ...term, code: term.code + overCode(keys) }
  },
  firstOrLast(scope, { ordered }, keys) {
    need(ordered)
    const [a, name] = [scope.term(...KINDS), scope.random.pick(['first', 'last'])]
    const frame = `order by ${ROW} rows between unbounded preceding and unbounded following`
    const sql = `(${name}_value(${a.sql}) over (${partition(keys)} ${frame}))`
    return { ...a, code: `${a.code}.${name}()${overCode(keys)}`, sql }
  },
  scan(scope, { ordered }, keys) {
    need(ordered)
    const a = scope.term(...KINDS)
    const options = `{ returnType: types.int64, values: ${EXACT_VALUES} }`
    const count = `count(${a.sql}) over (${partition(keys)} order by ${ROW} rows unbounded preceding)`
    return {
      kind: 'int',
      code: `${a.code}.scan(0, (n) => n + 1, ${options})${overCode(keys)}`,
      sql: `(case when ${a.sql} is not null then ${count} end)`,
      fails: a.fails,
    }
  },
  cumSum(scope, input, keys) {
    const reverse = scope.random.chance(0.3)
    const { over, suffix } = inOrder(input, keys, reverse)
    const [a, sum] = summed(scope, 'cumSum', (sql) => `(case when ${sql} is not null then sum(${sql}) ${over()} end)`)
    return { ...sum, code: `${a.code}.cumSum({ reverse: ${reverse} })${suffix}`, fails: anyOf([a.fails, sum.fails]) }
  },
  cumulative(scope, input, keys) {
    const [reverse, name] = [scope.random.chance(0.3), scope.random.pick(['Min', 'Max', 'Count'])]
    const { over, suffix } = inOrder(input, keys, reverse)
    const a = scope.term(...KINDS)
    const [code, sql] = [`${a.code}.cum${name}({ reverse: ${reverse} })${suffix}`, `${name}(${a.sql}) ${over()}`]
    if (name === 'Count') return call([a], { kind: 'int', code, sql })
    return { ...a, looseZero: true, code, sql: `(case when ${a.sql} is not null then ${sql} end)` }
  },
  cumProd(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const a = modest(scope.term('float'))
    const sql = `case when ${a.sql} is not null then product(1 + ${a.sql} / 1e6) ${over()} end`
    return call([a], { kind: 'float', inexact: true, code: `${a.code}.div(1e6).add(1).cumProd()${suffix}`, sql })
  },
  shift(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const [a, by] = [scope.term(...KINDS), scope.random.pick([-3, -1, 0, 1, 2, 500])]
    const fill = ['int', 'string', 'date'].includes(a.kind) && scope.random.chance(0.5) && scope.literal(a.kind)
    const code = `${a.code}.shift(${by}, { fillValue: ${fill ? fill.code : null} })${suffix}`
    const value = a.kind === 'int' ? `${a.sql}::bigint` : a.sql
    return { ...a, modest: false, code, sql: `(${shiftSql(value, by, over(''), fill ? fill.sql : undefined)})` }
  },
  diff(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const [a, by] = [scope.term('int'), scope.random.pick([-1, 1, 2])]
    const sql = `(${a.sql}::hugeint - ${shiftSql(a.sql, by, over(''))})`
    return checkedInteger([a], `${a.code}.diff(${by})${suffix}`, sql)
  },
  pctChange(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const [a, by] = [scope.term('int', 'float', 'decimal'), scope.random.pick([-1, 1, 2])]
    const earlier = shiftSql(asDouble(a), by, over(''))
    const sql = `(${asDouble(a)} - ${earlier}) / ${earlier}`
    return call([a], { kind: 'float', inexact: true, code: `${a.code}.pctChange(${by})${suffix}`, sql })
  },
  fill(scope, input, keys) {
    const [backward, limit] = [scope.random.chance(0.5), scope.random.pick([undefined, 0, 1, 2])]
    const { over, suffix } = inOrder(input, keys, backward)
    const a = scope.term(...KINDS)
    const code = `${a.code}.${backward ? 'backward' : 'forward'}Fill({ limit: ${limit} })${suffix}`
    return { ...a, code, sql: `(last_value(${a.sql} ignore nulls) ${over(`rows ${limit ?? 'unbounded'} preceding`)})` }
  },
  rank(scope, { ordered }, keys) {
    const method = scope.random.pick(['average', 'min', 'max', 'dense', 'ordinal'])
    need(ordered || method !== 'ordinal')
    const [a, descending] = [scope.term(...KINDS), scope.random.chance(0.5)]
    const order = `${partition(keys)} order by ${a.sql} ${descending ? 'desc' : ''} nulls last`
    const [min, max] = [`rank() over (${order})`, `count(*) over (${order})`]
    const [dense, ordinal] = [`dense_rank() over (${order})`, `row_number() over (${order}, ${ROW})`]
    const sql = { min, max, dense, ordinal, average: `(${min} + ${max}) / 2` }[method]
    return call([a], {
      kind: method === 'average' ? 'float' : 'int',
      code: `${a.code}.rank({ method: '${method}', descending: ${descending} })${overCode(keys)}`,
      sql: `case when ${a.sql} is not null then ${sql} end`,
    })
  },
  ewmMean(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const [a, ignoreNulls] = [modest(scope.term('int', 'float')), scope.random.chance(0.5)]
    const values = `list_reverse(list(${a.sql}::double) ${ignoreNulls ? `filter (${a.sql} is not null)` : ''} ${over()})`
    const weighted = (value: string) => `list_sum(list_transform(${values}, lambda v, age: ${value} * pow(0.75, age)))`
    const sql = `case when ${a.sql} is not null then ${weighted('v')} / ${weighted('(v is not null)::integer')} end`
    const code = `${a.code}.ewmMean({ span: 7, ignoreNulls: ${ignoreNulls} })${suffix}`
    return call([a], { kind: 'float', inexact: true, code, sql })
  },
  rolling(scope, input, keys) {
    const { over, suffix } = inOrder(input, keys)
    const [size, center] = [scope.random.pick([1, 2, 3, 4, 9, 40]), scope.random.chance(0.3)]
    const minSamples = scope.random.pick([undefined, 0, 1, Math.ceil(size / 2)])
    const before = center ? size >> 1 : size - 1
    const frame = over(`rows between ${before} preceding and ${size - 1 - before} following`)
    const method = (name: string) =>
      `.rolling${name}(${size}, { minSamples: ${minSamples}, center: ${center} })${suffix}`
    return rolling(scope, method, frame, (a) => `count(${a}) ${frame} >= ${minSamples ?? size}`)
  },
  rollingBy(scope, input, keys) {
    const { random } = scope
    const [time, days, minSamples] = [timeColumn(random, input).name, random.pick([1, 2, 30]), random.pick([0, 1, 2])]
    const closed = random.pick(['right', 'left', 'both', 'none'])
    const from = days * 86_400e6 - Number(closed === 'right' || closed === 'none')
    const to = Number(closed === 'left' || closed === 'none')
    const frame = `over (${partition(keys)} order by epoch_us(${sqlName(time)}) range between ${from} preceding and ${to} preceding)`
    const args = `${JSON.stringify(time)}, '${days}d', { closed: '${closed}', minSamples: ${minSamples} }`
    const present = (a: string) => `${sqlName(time)} is not null and count(${a}) ${frame} >= ${minSamples}`
    return rolling(scope, (name) => `.rolling${name}By(${args})${overCode(keys)}`, frame, present)
  },
}
