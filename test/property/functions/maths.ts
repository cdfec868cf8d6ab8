import { KINDS } from '../kinds.js'
import { call, checkedInteger, type FunctionEntry, need } from '../term.js'

export default {
  neg: {
    gives: ['int', 'float', 'decimal'],
    make(scope, kind) {
      const a = scope.term(kind)
      const code = `${a.code}.neg()`
      if (kind === 'int') return checkedInteger([a], code, `(-(${a.sql}::hugeint))`)
      return call([a], { kind, digits: a.digits, code, sql: `-(${a.sql})` })
    },
  },
  sign: {
    gives: ['int'],
    make(scope) {
      const a = scope.term('int')
      return call([a], { kind: 'int', code: `${a.code}.sign()`, sql: `sign(${a.sql})::bigint` })
    },
  },
  square: {
    gives: ['int'],
    make(scope) {
      const a = scope.term('int')
      return checkedInteger([a], `${a.code}.pow(2)`, `(${a.sql}::hugeint * ${a.sql})`)
    },
  },
  floorOrCeil: {
    gives: ['float', 'decimal'],
    make(scope, kind) {
      const [a, fn] = [scope.term(kind), scope.random.pick(['floor', 'ceil'])]
      need(!a.digits || a.digits[0] < 26)
      const digits = a.digits && ([a.digits[0] + 1, a.digits[1]] as const)
      const type = digits ? `decimal(${digits[0] + digits[1]}, ${digits[1]})` : 'double'
      return call([a], { kind, digits, code: `${a.code}.${fn}()`, sql: `${fn}(${a.sql})::${type}` })
    },
  },
  sqrt: {
    gives: ['float'],
    make(scope) {
      const a = scope.term('float')
      return call([a], { kind: 'float', code: `${a.code}.abs().sqrt()`, sql: `sqrt(abs(${a.sql}))` })
    },
  },
  floatTest: {
    gives: ['boolean'],
    make(scope) {
      const a = scope.term('float', 'float32')
      const [method, fn] = scope.random.pick(
        Object.entries({ isNan: 'isnan', isFinite: 'isfinite', isInfinite: 'isinf' }),
      )
      return call([a], { kind: 'boolean', code: `${a.code}.${method}()`, sql: `${fn}(${a.sql})` })
    },
  },
  fillNan: {
    gives: ['float'],
    make(scope) {
      const [a, b] = [scope.term('float'), scope.literal('float')]
      const sql = `case when isnan(${a.sql}) then ${b.sql} else ${a.sql} end`
      return call([a], { kind: 'float', code: `${a.code}.fillNan(${b.code})`, sql })
    },
  },
  clip: {
    gives: ['int'],
    make(scope) {
      const a = scope.term('int')
      const sql = `case when ${a.sql} is not null then least(greatest(${a.sql}::bigint, -2), 5) end`
      return call([a], { kind: 'int', code: `${a.code}.clip(-2, 5)`, sql })
    },
  },
  xor: {
    gives: ['boolean'],
    make(scope) {
      const [a, b] = [scope.term('boolean'), scope.term('boolean')]
      return call([a, b], { kind: 'boolean', code: `${a.code}.xor(${b.code})`, sql: `${a.sql} <> ${b.sql}` })
    },
  },
  eqMissing: {
    gives: ['boolean'],
    make(scope) {
      const a = scope.term(...KINDS)
      const [b, equal] = [scope.term(a.kind), scope.random.chance(0.5)]
      const sql = `${a.sql} is ${equal ? 'not' : ''} distinct from ${b.sql}`
      return call([a, b], { kind: 'boolean', code: `${a.code}.${equal ? 'eq' : 'neq'}Missing(${b.code})`, sql })
    },
  },
  horizontalExtreme: {
    gives: ['int', 'float', 'string', 'date'],
    make(scope, kind) {
      const [args, min] = [scope.random.times(1, 3, () => scope.term(kind)), scope.random.chance(0.5)]
      const code = `${min ? 'min' : 'max'}Horizontal(${args.map((arg) => arg.code)})`
      return call(args, {
        kind,
        looseZero: true,
        code,
        sql: `${min ? 'least' : 'greatest'}(${args.map((arg) => arg.sql)})`,
      })
    },
  },
  sumHorizontal: {
    gives: ['int'],
    make(scope) {
      const [a, b] = [scope.term('int'), scope.term('int')]
      const sql = `(coalesce(${a.sql}::hugeint, 0) + coalesce(${b.sql}, 0))`
      return checkedInteger([a, b], `sumHorizontal(${a.code}, ${b.code})`, sql)
    },
  },
} satisfies Record<string, FunctionEntry>
