import { KINDS } from '../kinds.js'
import { anyOf, call, checkedInteger, need, type Scope, type Term } from '../term.js'

/** Makes an aggregate. `over` is empty in a group-by, and otherwise the SQL window to put after each aggregate call. */
export type AggregateEntry = (scope: Scope, over: string) => Term

/** The argument as an aggregate sees it: a failure on any row fails the whole. */
const folded = (a: Term, over: string): Term => ({ ...a, fails: a.fails && `bool_or(${a.fails}) ${over}` })

/** Drops huge values, with which a float sum would depend on the order of addition in all its digits. */
export function modest(a: Term): Term {
  if (a.modest) return a
  const code = `when(${a.code}.isBetween(-100000, 100000)).then(${a.code}).otherwise(null)`
  return { ...a, code, sql: `(case when ${a.sql} between -100000 and 100000 then ${a.sql} end)` }
}

/** A sum, where `total` turns the SQL of the argument into that of the result. */
export function summed(scope: Scope, method: string, total: (sql: string) => string): [argument: Term, sum: Term] {
  const term = scope.term('int', 'float', 'decimal', 'boolean')
  const a = term.kind === 'float' ? modest(term) : term
  need(!a.digits || a.digits[0] <= 26)
  const code = `${a.code}.${method}()`
  if (a.kind === 'int' || a.kind === 'boolean') return [a, checkedInteger([], code, total(`${a.sql}::bigint`))]
  const digits = a.digits && ([a.digits[0] + 4, a.digits[1]] as const)
  const sql = digits ? `${total(a.sql)}::decimal(${digits[0] + digits[1]}, ${digits[1]})` : total(a.sql)
  return [a, call([], { kind: a.kind, digits, inexact: a.kind === 'float', code, sql })]
}

const extreme =
  (name: 'min' | 'max'): AggregateEntry =>
  (scope, over) => {
    const a = scope.term(...KINDS)
    const [code, sql] = [`${a.code}.${name}()`, `${name}(${a.sql}) ${over}`]
    return call([folded(a, over)], { kind: a.kind, digits: a.digits, looseZero: true, code, sql })
  }

export const aggregates: Record<string, AggregateEntry> = {
  len: (_, over) => call([], { kind: 'int', code: 'len()', sql: `count(*) ${over}` }),
  count(scope, over) {
    const a = scope.term(...KINDS)
    return call([folded(a, over)], { kind: 'int', code: `${a.code}.count()`, sql: `count(${a.sql}) ${over}` })
  },
  sum(scope, over) {
    const [a, sum] = summed(scope, 'sum', (sql) => `coalesce(sum(${sql}) ${over}, 0)`)
    return { ...sum, fails: anyOf([folded(a, over).fails, sum.fails]) }
  },
  mean(scope, over) {
    const a = modest(scope.term('int', 'float', 'decimal'))
    const sql = `avg(${a.sql}::double) ${over}`
    return call([folded(a, over)], { kind: 'float', inexact: true, code: `${a.code}.mean()`, sql })
  },
  min: extreme('min'),
  max: extreme('max'),
}
