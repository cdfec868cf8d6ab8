import { KINDS, type KindName } from '../kinds.js'
import { call, type FunctionEntry, type Scope, type Term } from '../term.js'

const OPERATORS = Object.entries({ eq: '=', neq: '<>', lt: '<', lte: '<=', gt: '>', gte: '>=' })

/** -1, 0 or 1. DuckDB's own comparison would round the integer to a double. */
const exactOrder = (int: string, float: string) => `(case
  when ${int} is null then null when ${float} > 1e19 then -1 when ${float} < -1e19 then 1
  when ${int} <> trunc(${float})::hugeint then sign(${int} - trunc(${float})::hugeint)
  else sign(trunc(${float}) - ${float}) end)`

function comparison({ random }: Scope, a: Term, b: Term, left = a.sql, right = b.sql): Term {
  const [method, operator] = random.pick(OPERATORS)
  return call([a, b], { kind: 'boolean', code: `${a.code}.${method}(${b.code})`, sql: `${left} ${operator} ${right}` })
}

const test = (weight: number, make: (scope: Scope) => Term): FunctionEntry => ({ gives: ['boolean'], weight, make })

const mixed = (left: KindName, right: KindName) =>
  test(1, (scope) => comparison(scope, scope.term(left), scope.term(right)))

export default {
  compare: test(12, (scope) => {
    const a = scope.term(...KINDS)
    return comparison(scope, a, scope.operand(a.kind))
  }),
  compareIntWithFloat: test(2, (scope) => {
    const [a, b] = [scope.term('int'), scope.operand('float')]
    return comparison(scope, a, b, exactOrder(a.sql, b.sql), '0')
  }),
  compareLiteralWith: test(2, (scope) => {
    const b = scope.term('int', 'float', 'string', 'boolean', 'date', 'datetime', 'instant')
    const a = scope.literal(b.kind)
    // A whole JS number is an integer, which has no -0 but compares the same.
    return comparison(scope, { ...a, code: `lit(${a.code})` }, b)
  }),
  compareIntWithDecimal: mixed('int', 'decimal'),
  compareFloatWidths: mixed('float32', 'float'),
  compareDateWithDatetime: mixed('date', 'datetime'),
  isBetween: test(2, (scope) => {
    const a = scope.term(...KINDS)
    const [low, high] = [scope.literal(a.kind), scope.literal(a.kind)]
    const code = `${a.code}.isBetween(${low.code}, ${high.code})`
    return call([a], { kind: 'boolean', code, sql: `${a.sql} between ${low.sql} and ${high.sql}` })
  }),
  isIn: test(4, (scope) => {
    const a = scope.term(...KINDS)
    const values = scope.random.times(0, 5, () => scope.literal(a.kind))
    const listed = [...values.map((value) => value.code), ...(scope.random.chance(0.2) ? ['null'] : [])]
    const found = values.length > 0 ? `${a.sql} in (${values.map((value) => value.sql)})` : `${a.sql} <> ${a.sql}`
    return call([a], { kind: 'boolean', code: `${a.code}.isIn([${listed.join(', ')}])`, sql: found })
  }),
  isNull: test(2, (scope) => {
    const a = scope.term(...KINDS)
    const [method, sql] = scope.random.pick(Object.entries({ isNull: 'is null', isNotNull: 'is not null' }))
    return call([a], { kind: 'boolean', code: `${a.code}.${method}()`, sql: `${a.sql} ${sql}` })
  }),
} satisfies Record<string, FunctionEntry>
