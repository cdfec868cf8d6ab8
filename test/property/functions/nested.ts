import type { KindName } from '../kinds.js'
import { call, checkedInteger, type FunctionEntry, type Scope, type Term } from '../term.js'

const ITEM_KINDS = ['int', 'float', 'string', 'boolean', 'date'] as const

const RESHAPES: readonly (readonly [code: string, sql: (list: string) => string])[] = [
  ['reverse()', (list) => `list_reverse(${list})`],
  ['sort()', (list) => `list_sort(${list}, 'asc', 'nulls first')`],
  ['sort({ descending: true, nullsLast: true })', (list) => `list_sort(${list}, 'desc', 'nulls last')`],
  ['slice(1)', (list) => `${list}[2:]`],
  ['slice(1, 2)', (list) => `${list}[2:3]`],
  ['slice(-2)', (list) => `${list}[-2:]`],
]

/** A list of items of this kind, which only the entries here read. */
function listOf(scope: Scope, kind: KindName): Term {
  const items = scope.random.times(1, 3, () => scope.term(kind))
  let code = `concatList(${items.map((item) => item.code)})`
  let sql = `[${items.map((item) => item.sql)}]`
  for (const [method, reshape] of scope.random.some(RESHAPES, 0, 2))
    [code, sql] = [`${code}.list.${method}`, reshape(sql)]
  return call(items, { kind, looseZero: true, code, sql })
}

export default {
  listItem: {
    gives: ITEM_KINDS,
    make(scope, kind) {
      const list = listOf(scope, kind)
      const [method, sql] = scope.random.pick([
        ['first()', `${list.sql}[1]`],
        ['last()', `${list.sql}[-1]`],
        ['get(1)', `${list.sql}[2]`],
        ['min()', `list_min(${list.sql})`],
        ['max()', `list_max(${list.sql})`],
      ])
      return call([list], { kind, code: `${list.code}.list.${method}`, sql })
    },
  },
  listSum: {
    gives: ['int'],
    make(scope) {
      const list = listOf(scope, 'int')
      return checkedInteger([list], `${list.code}.list.sum()`, `coalesce(list_sum(${list.sql}), 0)`)
    },
  },
  listUnique: {
    gives: ['int'],
    make(scope) {
      const list = listOf(scope, scope.random.pick(['int', 'string', 'date'] as const))
      const sql = `list_unique(${list.sql})::bigint + (len(${list.sql}) > list_count(${list.sql}))::int`
      return call([list], { kind: 'int', code: `${list.code}.list.unique().list.len()`, sql })
    },
  },
  listContains: {
    gives: ['boolean'],
    make(scope) {
      const kind = scope.random.pick(['int', 'string', 'date'] as const)
      const [list, value] = [listOf(scope, kind), scope.operand(kind)]
      const sql = `coalesce(list_contains(${list.sql}, ${value.sql}), len(${list.sql}) > list_count(${list.sql}))`
      return call([list, value], { kind: 'boolean', code: `${list.code}.list.contains(${value.code})`, sql })
    },
  },
  listJoin: {
    gives: ['string'],
    make(scope) {
      const list = listOf(scope, 'string')
      const sql = `coalesce(list_aggr(${list.sql}, 'string_agg', '-'), '')`
      return call([list], { kind: 'string', code: `${list.code}.list.join('-')`, sql })
    },
  },
  structField: {
    gives: ITEM_KINDS,
    make(scope, kind) {
      const [a, b] = [scope.term(...ITEM_KINDS), scope.term(kind)]
      const code = `struct(${a.code}.alias('a'), ${b.code}.alias('b')).struct.field('b')`
      return call([a, b], { kind, code, sql: `struct_extract({ a: ${a.sql}, b: ${b.sql} }, 'b')` })
    },
  },
} satisfies Record<string, FunctionEntry>
