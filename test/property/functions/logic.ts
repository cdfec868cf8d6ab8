import { KINDS } from '../kinds.js'
import { anyOf, call, type FunctionEntry, failsWhere, type Term } from '../term.js'

const connective = (name: 'and' | 'or', decisive: boolean): FunctionEntry => ({
  gives: ['boolean'],
  weight: 5,
  make(scope) {
    const [a, b] = [scope.term('boolean'), scope.term('boolean')]
    const fails = anyOf([a.fails, failsWhere(`${a.sql} is not ${decisive}`, b)])
    return call([], { kind: 'boolean', code: `${a.code}.${name}(${b.code})`, sql: `${a.sql} ${name} ${b.sql}`, fails })
  },
})

function widest(a: Term, b: Term) {
  if (!a.digits || !b.digits) return undefined
  return [Math.max(a.digits[0], b.digits[0]), Math.max(a.digits[1], b.digits[1])] as const
}

export default {
  and: connective('and', false),
  or: connective('or', true),
  not: {
    gives: ['boolean'],
    weight: 4,
    make(scope) {
      const a = scope.term('boolean')
      return call([a], { kind: 'boolean', code: `${a.code}.not()`, sql: `not ${a.sql}` })
    },
  },
  when: {
    gives: KINDS,
    make(scope, kind) {
      const [test, a, b] = [scope.term('boolean'), scope.term(kind), scope.operand(kind)]
      return call([a, b], {
        kind,
        digits: widest(a, b),
        code: `when(${test.code}).then(${a.code}).otherwise(${b.code})`,
        sql: `case when ${test.sql} then ${a.sql} else ${b.sql} end`,
        fails: anyOf([test.fails, failsWhere(test.sql, a), failsWhere(`${test.sql} is not true`, b)]),
      })
    },
  },
  coalesce: {
    gives: KINDS,
    make(scope, kind) {
      const [a, b] = [scope.term(kind), scope.operand(kind)]
      return call([a, b], {
        kind,
        digits: widest(a, b),
        code: scope.random.pick([`coalesce(${a.code}, ${b.code})`, `${a.code}.fillNull(${b.code})`]),
        sql: `coalesce(${a.sql}, ${b.sql})`,
        fails: anyOf([a.fails, failsWhere(`${a.sql} is null`, b)]),
      })
    },
  },
} satisfies Record<string, FunctionEntry>
