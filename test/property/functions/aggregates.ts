import { KINDS } from '../kinds.js'
import { anyOf, call, checkedInteger, failsWhere, need, type Scope, type Term } from '../term.js'
import { EXACT_VALUES } from './user.js'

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

/** Engines round these differently, so they are tested where results may be inexact. */
const FLOAT_FUNCTIONS = {
  ...Object.fromEntries(
    ['cbrt', 'exp', 'log10', 'sin', 'cos', 'tan', 'sinh', 'cosh', 'tanh'].map((fn) => [`${fn}()`, `${fn}($)`]),
  ),
  ...Object.fromEntries(['sin', 'cos', 'tan'].map((fn) => [`arc${fn}()`, `a${fn}($)`])),
  'log()': 'ln($)',
  'log(3)': 'log(3, $)',
  'log1p()': 'ln(1 + $)',
  'pow(1.5)': 'pow($, 1.5)',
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
  meanOfFunction(scope, over) {
    const a = modest(scope.term('int', 'float'))
    const [method, fn] = scope.random.pick(Object.entries(FLOAT_FUNCTIONS))
    const code = `${a.code}.abs().add(1).div(100001).${method}.mean()`
    const sql = `avg(${fn.replace('$', () => `(abs(${a.sql}::double) + 1) / 100001`)}) ${over}`
    return call([folded(a, over)], { kind: 'float', inexact: true, code, sql })
  },
  mean(scope, over) {
    const a = modest(scope.term('int', 'float', 'decimal'))
    const sql = `avg(${a.sql}::double) ${over}`
    return call([folded(a, over)], { kind: 'float', inexact: true, code: `${a.code}.mean()`, sql })
  },
  fold(scope, over) {
    const a = scope.term(...KINDS)
    const code = `${a.code}.fold(0, (n) => n + 1, { returnType: types.int64, values: ${EXACT_VALUES} })`
    return call([folded(a, over)], { kind: 'int', code, sql: `count(${a.sql}) ${over}` })
  },
  mapBatches(scope, over) {
    const a = scope.term(...KINDS)
    const code = `${a.code}.mapBatches((v) => v.length - v.nullCount, { returnType: types.int64, returnsScalar: true })`
    return call([folded(a, over)], { kind: 'int', code, sql: `count(${a.sql}) ${over}` })
  },
  min: extreme('min'),
  max: extreme('max'),
  nUnique(scope, over) {
    const a = scope.term(...KINDS)
    const sql = `count(distinct ${a.sql}) ${over} + (count(*) ${over} > count(${a.sql}) ${over})::int`
    return call([folded(a, over)], { kind: 'int', code: `${a.code}.nUnique()`, sql })
  },
  nullCount(scope, over) {
    const a = scope.term(...KINDS)
    const sql = `count(*) ${over} - count(${a.sql}) ${over}`
    return call([folded(a, over)], { kind: 'int', code: `${a.code}.nullCount()`, sql })
  },
  anyOrAll(scope, over) {
    const [a, all] = [scope.term('boolean'), scope.random.chance(0.5)]
    const sql = `coalesce(bool_${all ? 'and' : 'or'}(${a.sql}) ${over}, ${all})`
    return call([folded(a, over)], { kind: 'boolean', code: `${a.code}.${all ? 'all' : 'any'}()`, sql })
  },
  product(scope, over) {
    const a = scope.term('int')
    const sql = `coalesce(product(sign(${a.sql})) ${over}, 1)::bigint`
    return call([folded(a, over)], { kind: 'int', code: `${a.code}.sign().product()`, sql })
  },
  spread(scope, over) {
    const [a, ddof, name] = [
      modest(scope.term('int', 'float')),
      scope.random.between(0, 1),
      scope.random.pick(['var', 'std']),
    ]
    const sql = `${name === 'var' ? name : 'stddev'}_${ddof ? 'samp' : 'pop'}(${a.sql}::double) ${over}`
    return call([folded(a, over)], { kind: 'float', inexact: true, code: `${a.code}.${name}({ ddof: ${ddof} })`, sql })
  },
  corrOrCov(scope, over) {
    const [a, b, name] = [modest(scope.term('int')), modest(scope.term('int')), scope.random.pick(['corr', 'cov'])]
    const sql = `${name === 'cov' ? 'covar_samp' : name}(${a.sql}, ${b.sql}) ${over}`
    const code = `${name}(${a.code}, ${b.code})`
    return call([folded(a, over), folded(b, over)], { kind: 'float', inexact: true, code, sql })
  },
  quantile(scope, over) {
    const [a, share] = [modest(scope.term('int', 'float')), scope.random.pick([0, 0.25, 0.5, 0.875, 1])]
    const [interpolation, fn] = scope.random.pick([
      ['linear', 'cont'],
      ['equiprobable', 'disc'],
    ])
    const code = `${a.code}.quantile(${share}, { interpolation: '${interpolation}' })`
    const sql = `quantile_${fn}(${a.sql}::double, ${share}) ${over}`
    return call([folded(a, over)], { kind: 'float', inexact: true, code, sql })
  },
  ranked(scope, over) {
    const [a, k, top] = [scope.term(...KINDS), scope.random.pick([1, 2, 3, 20]), scope.random.chance(0.5)]
    const code = `${a.code}.${scope.random.chance(0.7) ? `${top ? 'top' : 'bottom'}K(${k})` : `implode().list.sort({ descending: ${top}, nullsLast: true })`}.list.get(${k - 1})`
    const sql = `list_sort(list(${a.sql}) ${over}, '${top ? 'desc' : 'asc'}', 'nulls last')[${k}]`
    return call([folded(a, over)], { kind: a.kind, digits: a.digits, looseZero: true, code, sql })
  },
  filtered(scope, over) {
    const [a, condition] = [scope.term(...KINDS), scope.term('boolean')]
    const args = [condition, { ...a, fails: failsWhere(condition.sql, a) }].map((arg) => folded(arg, over))
    const [code, sql] = [
      `${a.code}.filter(${condition.code}).max()`,
      `max(case when ${condition.sql} then ${a.sql} end) ${over}`,
    ]
    return call(args, { kind: a.kind, digits: a.digits, looseZero: true, code, sql })
  },
}
