import { KINDS, sqlName } from '../kinds.js'
import { namesCode, type Query, ROW, usable } from '../query.js'
import type { Random } from '../random.js'
import { anyOf, type Column, need, type Scope, type Term } from '../term.js'
import { aggregates, modest, summed } from './aggregates.js'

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
  cumSum(scope, { ordered, unique }, keys) {
    need(ordered || (unique?.length && keys.length > 0))
    const order = ordered ? ROW : unique!.map((name) => `${sqlName(name)} nulls first`)
    const over = `over (${partition(keys)} order by ${order} rows unbounded preceding)`
    const total = (sql: string) => `(case when ${sql} is not null then sum(${sql}) ${over} end)`
    const [a, sum] = summed(scope, 'cumSum', total)
    const suffix = ordered ? overCode(keys) : `.over(${namesCode(names(keys))}, { orderBy: ${namesCode(unique!)} })`
    return { ...sum, code: sum.code + suffix, fails: anyOf([a.fails, sum.fails]) }
  },
  rollingMeanBy: (scope, input, keys) =>
    rollingMean(scope, timeColumn(scope.random, input), scope.random.pick([1, 2, 30]), keys),
}
