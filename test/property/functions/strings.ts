import { call, type FunctionEntry, type Scope, type Term } from '../term.js'

type Sql = (...args: string[]) => string

const constant = (text: string): Term => ({
  kind: 'string',
  code: JSON.stringify(text),
  sql: `'${text.replaceAll("'", "''")}'`,
})
const whole = (value: number): Term => ({ kind: 'int', code: String(value), sql: `(${value})` })

const PARTS = ['a', 'b', 'é', '😀', '本', ' ', 't', 'text with a shared pre', '%', '\\']
const PATTERNS = ['a', '^a', 'x$', 'a.*x', '^.$', '[a-z]+', 'a|B', '(t)e?', '\\d+', '😀|本', 'long.*with.*prefix$']

const operand = (scope: Scope) => scope.operand('string')
const part = (scope: Scope) => constant(scope.random.pick(PARTS))
const anyPart = (scope: Scope) => (scope.random.chance(0.5) ? part(scope) : operand(scope))
const pattern = (scope: Scope) => constant(scope.random.pick(PATTERNS))
const count = (scope: Scope) => whole(scope.random.pick([0, 1, 2, 3, 40]))
const fill = (scope: Scope) => constant(scope.random.pick(['*', '😀']))
const code = (text: string) => (): Term => ({ kind: 'string', code: text, sql: '' })

function method(name: string, kind: Term['kind'], makers: ((scope: Scope) => Term)[], sql: Sql): FunctionEntry {
  return {
    gives: [kind],
    make(scope) {
      const args = [scope.term('string'), ...makers.map((make) => make(scope))]
      const [text, ...rest] = args.map((arg) => arg.code)
      return call(args, { kind, code: `${text}.str.${name}(${rest})`, sql: sql(...args.map((arg) => arg.sql)) })
    },
  }
}

const padded =
  (side: string): Sql =>
  (a, n, char) =>
    `${side}(${a}, greatest(${n}, length(${a}))::int, ${char})`
const nullWith = (a: string, b: string, sql: string) =>
  `case when ${a} is not null and ${b} is not null then ${sql} end`
const LITERALLY = code('{ literal: true }')

export default {
  contains: method('contains', 'boolean', [anyPart], (a, b) => `contains(${a}, ${b})`),
  startsWith: method('startsWith', 'boolean', [anyPart], (a, b) => `starts_with(${a}, ${b})`),
  endsWith: method('endsWith', 'boolean', [anyPart], (a, b) => `ends_with(${a}, ${b})`),
  matches: method('matches', 'boolean', [pattern], (a, b) => `regexp_matches(${a}, ${b})`),
  slice: method('slice', 'string', [count, count], (a, from, n) => `substring(${a}, ${from} + 1, ${n})`),
  sliceEnd: method('slice', 'string', [() => whole(-2)], (a) => `right(${a}, 2)`),
  extract: method('extract', 'string', [pattern, () => whole(0)], (a, b) => `nullif(regexp_extract(${a}, ${b}), '')`),
  countMatches: method('countMatches', 'int', [pattern], (a, b) => `len(regexp_extract_all(${a}, ${b}))`),
  find: method('find', 'int', [anyPart, LITERALLY], (a, b) => `nullif(strpos(${a}, ${b}), 0) - 1`),
  replace: method('replace', 'string', [pattern, fill], (a, b, c) => `regexp_replace(${a}, ${b}, ${c})`),
  replaceAll: method('replaceAll', 'string', [part, operand, LITERALLY], (a, b, c) => `replace(${a}, ${b}, ${c})`),
  // DuckDB maps each character to one character.
  toUppercase: method('toUppercase', 'string', [], (a) => `upper(replace(${a}, 'ß', 'ss'))`),
  toLowercase: method('toLowercase', 'string', [], (a) => `lower(${a})`),
  stripSpace: method('stripChars', 'string', [], (a) => `trim(${a})`),
  stripChars: method('stripChars', 'string', [part], (a, b) => `trim(${a}, ${b})`),
  stripCharsStart: method('stripCharsStart', 'string', [part], (a, b) => `ltrim(${a}, ${b})`),
  stripCharsEnd: method('stripCharsEnd', 'string', [part], (a, b) => `rtrim(${a}, ${b})`),
  stripPrefix: method('stripPrefix', 'string', [anyPart], (a, b) =>
    nullWith(a, b, `if(starts_with(${a}, ${b}), substring(${a}, length(${b}) + 1), ${a})`),
  ),
  stripSuffix: method('stripSuffix', 'string', [anyPart], (a, b) =>
    nullWith(a, b, `if(ends_with(${a}, ${b}), left(${a}, length(${a}) - length(${b})), ${a})`),
  ),
  lenChars: method('lenChars', 'int', [], (a) => `length(${a})`),
  lenBytes: method('lenBytes', 'int', [], (a) => `strlen(${a})`),
  padStart: method('padStart', 'string', [count, fill], padded('lpad')),
  padEnd: method('padEnd', 'string', [count, fill], padded('rpad')),
  zfill: method(
    'zfill',
    'string',
    [count],
    (a, n) => `regexp_replace(${a}, '^([+-]?)', '\\1' || repeat('0', ${n} - length(${a})))`,
  ),
  parseInteger: method(
    'toInteger',
    'int',
    [code('{ strict: false }')],
    (a) => `case when regexp_full_match(${a}, '[+-]?[0-9]+') then try_cast(${a} as bigint) end`,
  ),
  concatStr: {
    gives: ['string'],
    make(scope) {
      const [a, b, ignoreNulls] = [scope.term('string'), scope.term('string', 'int'), scope.random.chance(0.5)]
      return call([a, b], {
        kind: 'string',
        code: `concatStr([${a.code}, ${b.code}], { separator: '·', ignoreNulls: ${ignoreNulls} })`,
        sql: ignoreNulls ? `concat_ws('·', ${a.sql}, ${b.sql})` : `${a.sql} || '·' || ${b.sql}`,
      })
    },
  },
} satisfies Record<string, FunctionEntry>
