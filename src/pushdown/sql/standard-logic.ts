import { sql } from 'kysely'
import type { DataType } from '../../core/types.js'
import type { Comparison } from './bounds.js'
import type { Form, Forms, Refusal, Sql } from './dialect.js'

/** The entries of a dialect that writes all six comparisons with one table, and both kinds of membership with one form. */
export function comparisonForms<Table, Membership>(comparison: Table, membership: Membership) {
  const operators: Record<Comparison, Table> = {
    eq: comparison,
    neq: comparison,
    lt: comparison,
    lte: comparison,
    gt: comparison,
    gte: comparison,
  }
  return { ...operators, isIn: { any: membership }, joinKeys: { any: membership } }
}

const around = <Traits, Name extends 'isNull' | 'isNotNull' | 'not'>(
  wrap: (value: Sql) => Sql,
): Form<Traits, Name> => ({
  write: ([arg]) => wrap(arg!.sql),
})

export const standardTests = <Traits>() => ({
  isNull: { any: around<Traits, 'isNull'>((value) => sql`(${value} is null)`) },
  isNotNull: { any: around<Traits, 'isNotNull'>((value) => sql`(${value} is not null)`) },
  not: { boolean: around<Traits, 'not'>((value) => sql`(not ${value})`) },
})

/** `when` and `coalesce`, for the types that `refusal` lets pass. */
export const standardChoices = <Traits>(refusal: (type: DataType) => Refusal | undefined): Forms<Traits> => ({
  when: { any: { write: (args, { type }) => refusal(type) ?? caseOf(args.map((arg) => arg.sql)) } },
  coalesce: {
    any: { write: (args, { type }) => refusal(type) ?? sql`coalesce(${sql.join(args.map((arg) => arg.sql))})` },
  },
})

/** Takes pairs of a condition and a value, then the value for all other rows. */
export function caseOf(parts: readonly Sql[]): Sql {
  const keyword = (i: number) => (i === parts.length - 1 ? 'else' : i % 2 === 0 ? 'when' : 'then')
  const clauses = parts.map((part, i) => sql`${sql.raw(keyword(i))} ${part}`)
  return sql`(case ${sql.join(clauses, sql` `)} end)`
}
