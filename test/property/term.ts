import type { KindName } from './kinds.js'
import type { Random } from './random.js'

/** What the generator must know about a value to build only queries that have one right answer. */
export interface Traits {
  readonly kind: KindName
  /** A decimal's most digits before and after the point. */
  readonly digits?: readonly [whole: number, scale: number] | undefined
  /** Small enough for a float sum to lose nothing to cancellation. */
  readonly modest?: boolean | undefined
  /** May differ in its last digits between engines, so it is only carried to the output. */
  readonly inexact?: boolean | undefined
  /** Either zero may stand here, as after grouping -0 with 0. */
  readonly looseZero?: boolean | undefined
}

export interface Column extends Traits {
  readonly name: string
}

/** An expression, written twice. */
export interface Term extends Traits {
  /** JS source that builds it with downdraft. */
  readonly code: string
  /** DuckDB SQL that never raises an error: it gives `FAILED` where downdraft must fail. */
  readonly sql: string
  /** DuckDB SQL that is true where evaluating it fails, if it can. */
  readonly fails?: string | undefined
}

/** Stands in SQL for the value of an operation that failed. The reference tries several values in its place. */
export const FAILED = '$failed'

/** What a function entry makes its arguments with. */
export interface Scope {
  readonly random: Random
  /** An expression that reads at least one column. */
  term(...kinds: KindName[]): Term
  /** A plain JS value. */
  literal(kind: KindName): Term
  /** Either of those. */
  operand(kind: KindName): Term
}

export interface FunctionEntry {
  readonly gives: readonly KindName[]
  readonly weight?: number
  make(scope: Scope, kind: KindName): Term
}

/** Abandons a choice that does not fit, such as a kind that no column has. The generator chooses again. */
export class DeadEnd extends Error {}

export function need(condition: unknown): asserts condition {
  if (!condition) throw new DeadEnd()
}

export function anyOf(conditions: readonly (string | undefined)[]): string | undefined {
  const present = conditions.filter(Boolean)
  return present.length > 0 ? `(${present.join(' or ')})` : undefined
}

/** The failures of a term that is evaluated only where `guard` is true. */
export const failsWhere = (guard: string, term: Term) => term.fails && `(${guard} and ${term.fails})`

/** A call that evaluates all its arguments. With `failsIf`, it also fails by itself. */
export function call(args: readonly Term[], { failsIf, sql, ...rest }: Term & { failsIf?: string }): Term {
  return {
    looseZero: args.some((arg) => arg.looseZero),
    fails: anyOf([...args.map((arg) => arg.fails), failsIf]),
    sql: failsIf ? `(case when ${failsIf} then ${FAILED} else ${sql} end)` : `(${sql})`,
    ...rest,
  }
}

/** A call whose exact result, `sql`, must fit an integer type. */
export function checkedInteger(args: readonly Term[], code: string, sql: string, type = 'bigint'): Term {
  const fitted = `try_cast(${sql} as ${type})`
  return call(args, { kind: 'int', code, sql: fitted, failsIf: `(${sql} is not null and ${fitted} is null)` })
}

/** DuckDB rounds a decimal twice on the way to a double, but text only once. */
export const asDouble = (term: Term) =>
  term.kind === 'decimal' ? `${term.sql}::varchar::double` : `${term.sql}::double`
