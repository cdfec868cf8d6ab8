import { PostgresQueryCompiler, sql } from 'kysely'
import type { Call } from '../../../core/expr.js'
import { callCanFail, castAlwaysFits } from '../../../core/functions/traits.js'
import type { Scalar } from '../../../core/scalar.js'
import { type DataType, formatType, integerRange, isInteger, types } from '../../../core/types.js'
import type { Comparison } from '../bounds.js'
import {
  Bound,
  type Dialect,
  type Domain,
  type Form,
  type FormContext,
  type Forms,
  type Operand,
  Refusal,
  type Sql,
} from '../dialect.js'

/** How a column that reads as a string is stored. */
export type TextTraits =
  /** `deterministic`: equal only where the bytes are. `bytewise`: also ordered by them. */
  | { readonly storage: 'text'; readonly deterministic: boolean; readonly bytewise: boolean }
  /** A type with an equality of its own that is looser than the bytes', such as `citext` and `char(n)`. */
  | { readonly storage: 'loose' | 'enum'; readonly typeName: string }
  | { readonly storage: 'uuid' }

export type PostgresTraits = TextTraits | undefined

type Argument = Operand<PostgresTraits>
type PostgresForm<Name extends Call['fn']> = Form<PostgresTraits, Name>

const TYPE_NAMES: Partial<Record<DataType['kind'], string>> = {
  boolean: 'bool',
  int8: 'int2',
  int16: 'int2',
  int32: 'int4',
  int64: 'int8',
  float32: 'float4',
  float64: 'float8',
  decimal: 'numeric',
  string: 'text',
  binary: 'bytea',
  date: 'date',
  time: 'time',
}

function typeName(type: DataType): string | undefined {
  if (type.kind === 'duration') return type.unit === 'us' ? 'interval' : undefined
  if (type.kind !== 'datetime') return TYPE_NAMES[type.kind]
  if (type.unit !== 'us') return undefined
  return type.timeZone === undefined ? 'timestamp' : 'timestamptz'
}

/** 24 November 4714 BC, in days since 1970. */
const FIRST_DAY = -2_440_588n
const LAST_DAY = 2_145_042_905n

function domainOf(type: DataType): Domain | undefined {
  const range = integerRange(type)
  if (!range || !typeName(type)) return undefined
  if (type.kind === 'date') return { least: FIRST_DAY, greatest: LAST_DAY, step: 1n }
  const least = type.kind === 'datetime' ? FIRST_DAY * 86_400_000_000n : range[0]
  return { least, greatest: range[1], step: type.kind === 'time' ? 1000n : 1n }
}

const holdsText = (text: string): boolean => !text.includes('\0') && text.isWellFormed()
const cast = (value: Sql, name: string): Sql => sql`${value}::${sql.raw(name)}`
const bound = (value: Scalar, type: DataType): Sql => sql.val(new Bound(value, type))
const boundList = (values: readonly Scalar[], type: DataType): Sql => bound(values, types.list(type))

function holds(value: Scalar, type: DataType): boolean {
  if (typeof value === 'string') return holdsText(value)
  if (typeof value !== 'bigint') return true
  const { least, greatest, step } = domainOf(type)!
  return value >= least && value <= greatest && value % step === 0n
}

function literal(value: Scalar, type: DataType): Sql | Refusal {
  const name = typeName(type)
  if (!name) return new Refusal(`PostgreSQL has no type for ${formatType(type)}`)
  if (!holds(value, type)) return new Refusal(`a ${formatType(type)} constant is one that PostgreSQL cannot hold`)
  return cast(value === null ? sql`null` : bound(value, type), name)
}

const OPERATORS = { eq: '=', neq: '<>', lt: '<', lte: '<=', gt: '>', gte: '>=', add: '+', sub: '-', mul: '*' }
const infix = (a: Sql, fn: keyof typeof OPERATORS, b: Sql): Sql => sql`(${a} ${sql.raw(OPERATORS[fn])} ${b})`

const isCanonicalUuid = (value: Scalar): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(String(value))

/** The string under a collation that compares its bytes. Naming one where the column's own will do costs its index. */
function bytesOf({ sql: value, column }: Argument, need: 'deterministic' | 'bytewise'): Sql {
  const traits = column?.traits
  return traits?.storage === 'text' && traits[need] ? value : sql`(${value} collate "C")`
}

/** A test on the column as it is stored, which its index can serve and which all bytewise matches pass. */
function indexedMatch({ column }: Argument, keys: readonly Scalar[]): Sql | undefined {
  const traits = column?.traits
  if (!column || !traits) return undefined
  const stored = sql.id(column.name)
  const list = boundList(traits.storage === 'uuid' ? keys.filter(isCanonicalUuid) : keys, types.string)
  switch (traits.storage) {
    case 'text':
      return traits.deterministic ? undefined : sql`${stored} = any(${list}::text[])`
    case 'uuid':
      return sql`${stored} = any(${list}::uuid[])`
    case 'loose':
      return sql`${stored} = any(${list}::${sql.raw(traits.typeName)}[])`
    case 'enum': {
      // Casting a label that the enum lacks would be an error.
      const labels = sql`unnest(enum_range(${cast(sql`null`, traits.typeName)})) as "label"`
      const wanted = sql`select "label" from ${labels} where "label"::text = any(${list}::text[])`
      return sql`${cast(stored, traits.typeName)} = any(array(${wanted}))`
    }
  }
}

function withIndex(exact: Sql, subject: Argument, keys: readonly Scalar[], { filtering }: FormContext): Sql {
  const indexed = filtering ? indexedMatch(subject, keys) : undefined
  if (!indexed) return exact
  const storage = subject.column!.traits!.storage
  return storage === 'uuid' || storage === 'enum' ? sql`(${indexed})` : sql`(${indexed} and ${exact})`
}

const operator: PostgresForm<Comparison | 'add' | 'sub' | 'mul'> = {
  write: ([a, b], { fn }) => infix(a!.sql, fn, b!.sql),
}

const compareStrings: PostgresForm<Comparison> = {
  repeats: 2,
  write([a, b], { fn, args: [, right] }, context) {
    if (right?.kind !== 'literal' || right.value === null) return infix(sql`(${a!.sql} collate "C")`, fn, b!.sql)
    if (a!.column?.traits?.storage === 'uuid' && isCanonicalUuid(right.value)) {
      return infix(sql.id(a!.column.name), fn, cast(bound(right.value, types.string), 'uuid'))
    }
    const exact = infix(bytesOf(a!, fn === 'eq' || fn === 'neq' ? 'deterministic' : 'bytewise'), fn, b!.sql)
    return fn === 'eq' ? withIndex(exact, a!, [right.value], context) : exact
  },
}

/** Keys travel as one array of the column's own type, which the server hashes or looks up in an index. */
const membership: PostgresForm<'isIn' | 'joinKeys'> = {
  repeats: 2,
  write([arg], expr, context) {
    const { type } = arg!
    const name = typeName(type)
    if (!name) return new Refusal(`PostgreSQL has no exact form of isIn on ${formatType(type)}`)
    const keys = expr.fn === 'isIn' ? expr.options.values : []
    const subject = type.kind === 'string' ? bytesOf(arg!, 'deterministic') : arg!.sql
    return withIndex(sql`(${subject} = any(${cast(boundList(keys, type), name)}[]))`, arg!, keys, context)
  },
}

const comparison = {
  boolean: operator,
  integer: operator,
  float: operator,
  decimal: operator,
  binary: operator,
  temporal: operator,
  string: compareStrings,
}

const always = () => true
const NO_OVERFLOW = new Refusal('PostgreSQL would not report a decimal that overflows 38 digits')

const decimalArithmetic: PostgresForm<'add' | 'sub' | 'mul'> = {
  write: (args, expr, context) => (callCanFail(expr) ? NO_OVERFLOW : operator.write(args, expr, context)),
}

/** Integers are signed 64-bit here, and overflow is an error on both sides. Floats overflow only on the server. */
const checkedArithmetic = { ...operator, canFail: always }
const arithmetic = { integer: checkedArithmetic, float: checkedArithmetic, decimal: decimalArithmetic }

/** The server truncates, so its results are one step off where the signs differ and something remains. */
function flooring(write: (a: Sql, b: Sql, divisor: Sql, isOff: Sql) => Sql): PostgresForm<'floorDiv' | 'mod'> {
  return {
    repeats: 4,
    canFail: callCanFail,
    write([left, right]) {
      const [a, b] = [left!.sql, right!.sql]
      const divisor = sql`nullif(${b}, 0)`
      return write(a, b, divisor, sql`${a} % ${divisor} <> 0 and (${a} < 0) <> (${b} < 0)`)
    },
  }
}

function castNumber([arg]: readonly Argument[], { type, options }: Call<'cast'>): Sql | Refusal {
  const { sql: value, type: from } = arg!
  const name = typeName(type)
  const fits = castAlwaysFits(from, type)
  const checked = options.strict && isInteger(type) && type.kind !== 'int8'
  if (name && isInteger(from) && (isInteger(type) || type.kind === 'decimal') && fits) return cast(value, name)
  if (name && isInteger(from) && checked) return cast(value, name)
  if (name && from.kind !== 'decimal' && type.kind === 'float64') return cast(value, name)
  if (name && from.kind === 'decimal' && type.kind === 'decimal' && fits && type.scale >= from.scale) return value
  if (name && !isInteger(from) && checked) return cast(sql`trunc(${value})`, name)
  return new Refusal(`PostgreSQL has no exact cast from ${formatType(from)} to ${formatType(type)}`)
}

const numberCast: PostgresForm<'cast'> = { write: castNumber, canFail: callCanFail }

const textCast: PostgresForm<'cast'> = {
  repeats: 3,
  canFail: ({ options }) => options.strict,
  write([arg], { type, options }) {
    if (!options.strict || !isInteger(type) || type.kind === 'int8' || !typeName(type)) {
      return new Refusal(`PostgreSQL has no exact cast from string to ${formatType(type)}`)
    }
    // The server's own cast also takes spaces, underscores and other bases.
    const text = sql`(${arg!.sql} collate "C")`
    return cast(sql`(case when ${text} ~ '^[+-]?[0-9]+$' then ${text} else '"' || ${text} || '"' end)`, typeName(type)!)
  },
}

/** Branches under different collations would leave the result with none. */
const branch = (arg: Argument): Sql => (arg.type.kind === 'string' ? sql`(${arg.sql} collate "C")` : arg.sql)
const scalarOnly = (type: DataType, written: Sql): Sql | Refusal =>
  typeName(type) ? written : new Refusal(`PostgreSQL has no type for ${formatType(type)}`)
const absolute: PostgresForm<'abs'> = { write: ([a]) => sql`abs(${a!.sql})`, canFail: callCanFail }
const remainder = flooring((a, b, divisor, isOff) => sql`(${a} % ${divisor} + case when ${isOff} then ${b} else 0 end)`)

const forms: Forms<PostgresTraits> = {
  eq: comparison,
  neq: comparison,
  lt: comparison,
  lte: comparison,
  gt: comparison,
  gte: comparison,
  isIn: { any: membership },
  joinKeys: { any: membership },
  isNull: { any: { write: ([a]) => sql`(${a!.sql} is null)` } },
  isNotNull: { any: { write: ([a]) => sql`(${a!.sql} is not null)` } },
  not: { boolean: { write: ([a]) => sql`(not ${a!.sql})` } },
  when: {
    any: {
      write(args, { type }) {
        const parts = args.map((arg, i) => {
          const keyword = i === args.length - 1 ? 'else' : i % 2 === 0 ? 'when' : 'then'
          return sql`${sql.raw(keyword)} ${branch(arg)}`
        })
        return scalarOnly(type, sql`(case ${sql.join(parts, sql` `)} end)`)
      },
    },
  },
  coalesce: { any: { write: (args, { type }) => scalarOnly(type, sql`coalesce(${sql.join(args.map(branch))})`) } },
  cast: { integer: numberCast, float: numberCast, decimal: numberCast, string: textCast },
  add: arithmetic,
  sub: arithmetic,
  mul: arithmetic,
  div: {
    float: {
      repeats: 3,
      canFail: always,
      write([left, right], { type }) {
        const [a, b] = [left!.sql, right!.sql]
        const infinity = cast(sql`(case when ${b}::text = '-0' then '-Infinity' else 'Infinity' end)`, typeName(type)!)
        return sql`coalesce(${a} / nullif(${b}, 0::float4), case when ${b} = 0 then ${a} * ${infinity} end)`
      },
    },
  },
  floorDiv: { integer: flooring((a, _, divisor, isOff) => sql`(${a} / ${divisor} - (${isOff})::int4)`) },
  mod: { integer: remainder, decimal: remainder },
  abs: { integer: absolute, float: absolute, decimal: absolute },
}

class Compiler extends PostgresQueryCompiler {
  constructor(private readonly taken: number) {
    super()
  }

  protected override getCurrentParameterPlaceholder(): string {
    return `$${this.taken + this.numParameters}`
  }
}

const TOKENS = [
  /\s+|--[^\n\r]*/,
  /[eE]'(?:[^'\\]+|\\[\s\S]|'')*'?|'[^']*'|"[^"]*"/,
  /(\$(?:[A-Za-z_\x80-\uffff][\w\x80-\uffff]*)?\$)[\s\S]*?(?:\1|$)/,
  /\$\d+|[\w\x80-\uffff][\w$\x80-\uffff]*|[\s\S]/,
]

export const postgres: Dialect<PostgresTraits> = {
  name: 'PostgreSQL',
  lexicon: { token: new RegExp(TOKENS.map((token) => token.source).join('|'), 'y'), nestedComments: true },
  forms,
  maxParameters: 65_535,
  fence: sql`offset 0`,
  literal,
  domainOf,
  holdsText,
  compiler: (taken) => new Compiler(taken),
}
