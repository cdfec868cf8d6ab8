import { asDouble, call, checkedInteger, type FunctionEntry, need, type Term } from '../term.js'

const OPERATORS = Object.entries({ add: '+', sub: '-', mul: '*' })

// DuckDB's % and // round toward zero.
const floorMod = (a: string, b: string) => `((${a}::hugeint % nullif(${b}, 0) + ${b}) % nullif(${b}, 0))`

/** A decimal as a count of its last digit's units, and back. */
const units = ({ sql }: Term, scale: number) => `replace(${sql}::decimal(38, ${scale})::varchar, '.', '')::hugeint`
const fromUnits = (sql: string, whole: number, scale: number) =>
  `(${sql}::decimal(38, 0) * ${(10 ** -scale).toFixed(scale)})::decimal(${whole + scale}, ${scale})`

export default {
  integerArithmetic: {
    gives: ['int'],
    weight: 5,
    make(scope) {
      const [a, b, [method, operator]] = [scope.term('int'), scope.operand('int'), scope.random.pick(OPERATORS)]
      return checkedInteger([a, b], `${a.code}.${method}(${b.code})`, `(${a.sql}::hugeint ${operator} ${b.sql})`)
    },
  },
  mod: {
    gives: ['int'],
    make(scope) {
      const [a, b] = [scope.term('int'), scope.operand('int')]
      return call([a, b], { kind: 'int', code: `${a.code}.mod(${b.code})`, sql: `${floorMod(a.sql, b.sql)}::bigint` })
    },
  },
  floorDiv: {
    gives: ['int'],
    make(scope) {
      const [a, b] = [scope.term('int'), scope.operand('int')]
      const sql = `((${a.sql} - ${floorMod(a.sql, b.sql)}) // nullif(${b.sql}, 0))`
      return checkedInteger([a, b], `${a.code}.floorDiv(${b.code})`, sql)
    },
  },
  floatArithmetic: {
    gives: ['float', 'float32'],
    weight: 4,
    make(scope, kind) {
      const a = scope.term(kind)
      const b = kind === 'float' && scope.random.chance(0.3) ? scope.term('int', 'float32') : scope.operand(kind)
      const [method, operator] = scope.random.pick(OPERATORS)
      const sql = `${a.sql} ${operator} ${kind === 'float' ? asDouble(b) : b.sql}`
      return call([a, b], { kind, code: `${a.code}.${method}(${b.code})`, sql })
    },
  },
  div: {
    gives: ['float'],
    weight: 2,
    make(scope) {
      const [a, b] = [scope.term('int', 'float'), scope.operand(scope.random.pick(['int', 'float'] as const))]
      need(!b.looseZero)
      return call([a, b], { kind: 'float', code: `${a.code}.div(${b.code})`, sql: `${asDouble(a)} / ${asDouble(b)}` })
    },
  },
  decimalArithmetic: {
    gives: ['decimal'],
    weight: 4,
    make(scope) {
      const [a, b, [method, operator]] = [scope.term('decimal'), scope.operand('decimal'), scope.random.pick(OPERATORS)]
      const [[aWhole, aScale], [bWhole, bScale]] = [a.digits!, b.digits!]
      const [whole, scale] =
        method === 'mul' ? [aWhole + bWhole, aScale + bScale] : [Math.max(aWhole, bWhole) + 1, Math.max(aScale, bScale)]
      // Leaves room to compare the result with any other decimal in 38 digits.
      need(whole <= 26 && scale <= 8)
      const sql = `(${a.sql}::decimal(38, ${aScale}) ${operator} ${b.sql})::decimal(${whole + scale}, ${scale})`
      return call([a, b], { kind: 'decimal', digits: [whole, scale], code: `${a.code}.${method}(${b.code})`, sql })
    },
  },
  decimalMod: {
    gives: ['decimal'],
    make(scope) {
      const [a, b] = [scope.term('decimal'), scope.operand('decimal')]
      const [whole, scale] = [Math.max(a.digits![0], b.digits![0]), Math.max(a.digits![1], b.digits![1])]
      const sql = fromUnits(floorMod(units(a, scale), units(b, scale)), whole, scale)
      return call([a, b], { kind: 'decimal', digits: [whole, scale], code: `${a.code}.mod(${b.code})`, sql })
    },
  },
  decimalRound: {
    gives: ['decimal'],
    make(scope) {
      const [a, decimals] = [scope.term('decimal'), scope.random.between(0, 1)]
      const [whole, scale] = a.digits!
      need(whole <= 26 && scale > decimals)
      const [value, step] = [units(a, scale), 10 ** (scale - decimals)]
      // Half a step above an even multiple rounds down, and anything else to the nearest.
      const nudged = `(${value} + ${step / 2} - (${floorMod(value, `${2 * step}`)} = ${step / 2})::int)`
      const sql = fromUnits(`(${nudged} - ${floorMod(nudged, `${step}`)})`, whole + 1, scale)
      return call([a], { kind: 'decimal', digits: [whole + 1, scale], code: `${a.code}.round(${decimals})`, sql })
    },
  },
  abs: {
    gives: ['int', 'float', 'float32', 'decimal'],
    make(scope, kind) {
      const a = scope.term(kind)
      const code = `${a.code}.abs()`
      if (kind === 'int') return checkedInteger([a], code, `abs(${a.sql}::hugeint)`)
      return call([a], { kind, digits: a.digits, code, sql: `abs(${a.sql})` })
    },
  },
  round: {
    gives: ['float'],
    make(scope) {
      const a = scope.term('float')
      const sql = `case when abs(${a.sql} - trunc(${a.sql})) = 0.5 then 2 * round(${a.sql} / 2) else round(${a.sql}) end`
      return call([a], { kind: 'float', code: `${a.code}.round()`, sql })
    },
  },
} satisfies Record<string, FunctionEntry>
