import { call, type FunctionEntry } from '../term.js'

/** With these, every value reaches a function. */
export const EXACT_VALUES = `{ int64: 'bigint', temporal: 'string' }`

export default {
  mapElements: {
    gives: ['float'],
    make(scope) {
      const a = scope.term('float')
      const code = `${a.code}.mapElements((x) => (x > 0 && x < 1e9 ? x / 2 : null), { returnType: types.float64 })`
      return call([a], { kind: 'float', code, sql: `case when ${a.sql} > 0 and ${a.sql} < 1e9 then ${a.sql} / 2 end` })
    },
  },
  mapBatches: {
    gives: ['string'],
    make(scope) {
      const a = scope.term('string')
      const fn = `(values) => Array.from(values, (text) => text ?? 'none')`
      const code = `${a.code}.mapBatches(${fn}, { returnType: types.string, elementwise: true })`
      return call([a], { kind: 'string', code, sql: `coalesce(${a.sql}, 'none')` })
    },
  },
} satisfies Record<string, FunctionEntry>
