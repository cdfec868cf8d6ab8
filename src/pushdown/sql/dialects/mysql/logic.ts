import { sql } from 'kysely'
import type { Scalar } from '../../../../core/scalar.js'
import { type DataType, formatType, isTemporal } from '../../../../core/types.js'
import type { Comparison } from '../../bounds.js'
import { type Forms, Refusal, type Sql, storedOf } from '../../dialect.js'
import { infix } from '../../operators.js'
import { caseOf, comparisonForms } from '../../standard-logic.js'
import { collating, wrapped } from './strings.js'
import { bound, holds, inline, type MysqlForm, type MysqlTraits, noTypeFor, oneOf, typeName } from './values.js'

/** A statement takes 65,535 parameters, so longer lists are written out, as digits or hexadecimal. */
const MOST_BOUND_KEYS = 200

const operator: MysqlForm<Comparison> = { write: ([a, b], { fn }) => infix(a!.sql, fn, b!.sql) }

/** Bytes hide a column from its index, so a looser test in its own collation goes first. */
const compareStrings: MysqlForm<Comparison> = {
  repeats: 2,
  write([a, b], { fn, args }, { filtering }) {
    const exact = infix(a!.sql, fn, b!.sql)
    const collate = args[1]!.kind === 'literal' && collating(a!)
    if (!collate) return exact
    const indexed = infix(storedOf(a!.column!), fn, wrapped(b!.sql, collate))
    if (a!.column!.traits!.bytewise) return indexed
    return fn === 'eq' && filtering ? sql`(${indexed} and ${exact})` : exact
  },
}

function listOf(keys: readonly Scalar[], type: DataType, [before, after]: readonly [string, string] = ['', '']): Sql {
  if (keys.length > MOST_BOUND_KEYS) return sql.raw(keys.map((key) => before + inline(key, type) + after).join(', '))
  return keys.length === 0 ? sql`null` : sql.join(keys.map((key) => wrapped(bound(key, type), [before, after])))
}

const membership: MysqlForm<'isIn' | 'joinKeys'> = {
  repeats: 2,
  write([arg], expr, { filtering }) {
    const { type } = arg!
    if (!typeName(type)) return noTypeFor(type)
    const values = expr.fn === 'isIn' ? expr.options.values : []
    // No value on the server is NaN or infinite.
    const keys = values.filter((key) => typeof key !== 'number' || Number.isFinite(key))
    if (keys.length === 0 && values.length > 0) return infix(arg!.sql, 'neq', arg!.sql)
    if (!keys.every((key) => holds(key, type))) {
      return new Refusal(`a ${formatType(type)} constant is one that MySQL cannot hold`)
    }
    const exact = sql`(${arg!.sql} in (${listOf(keys, type)}))`
    const collate = filtering && collating(arg!)
    if (!collate) return exact
    const indexed = sql`(${storedOf(arg!.column!)} in (${listOf(keys, type, collate)}))`
    return arg!.column!.traits!.bytewise ? indexed : sql`(${indexed} and ${exact})`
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

export const logicForms: Forms<MysqlTraits> = {
  ...comparisonForms(comparison, membership),
  isNull: {
    any: {
      // IS NULL also finds the zero dates of a NOT NULL column.
      write: ([a]) =>
        isTemporal(a!.type)
          ? sql`(${a!.sql} <=> null)`
          : sql`(${a!.column?.traits ? storedOf(a!.column) : a!.sql} is null)`,
    },
  },
  isNotNull: { any: { write: ([a]) => sql`(${a!.column?.traits ? storedOf(a!.column) : a!.sql} is not null)` } },
  not: { boolean: { write: ([a]) => sql`(not ${a!.sql})` } },
  when: {
    any: {
      write(args, { type }) {
        return oneOf(args, type, caseOf(args.map((arg) => arg.sql)))
      },
    },
  },
  coalesce: {
    any: { write: (args, { type }) => oneOf(args, type, sql`coalesce(${sql.join(args.map((arg) => arg.sql))})`) },
  },
}
