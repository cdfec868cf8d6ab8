import { sqlName } from './kinds.js'
import type { Random } from './random.js'
import { anyOf, type Column, type Scope, type Term } from './term.js'

/** A query, written twice. */
export interface Query {
  /** JS source that builds it with downdraft, from `table(name)`. */
  readonly code: string
  /** The name of its rows in SQL, and the common table expressions that define them. */
  readonly name: string
  readonly definitions: readonly string[]
  /** Selects of one boolean column, which is true somewhere if a value on the way fails. */
  readonly failures: readonly string[]
  readonly columns: readonly Column[]
  /** Columns that together tell all rows apart, if there are any. They break ties in sorts. */
  readonly unique: readonly string[] | undefined
  /** Whether the rows have a promised order. In SQL it is that of the column `ROW`. */
  readonly ordered: boolean
  readonly input?: Query
}

/** A column that the SQL of every step has. */
export const ROW = '_row'

/** What an operator entry builds with. */
export interface Builder {
  readonly random: Random
  /** A name that nothing in the query has yet. */
  fresh(prefix: string): string
  scope(input: Query): Scope
  /** Another query, of at most so many steps. */
  query(steps: number): Query
}

export interface OperatorEntry {
  readonly weight?: number
  apply(input: Query, builder: Builder): Query
}

interface Step extends Partial<Pick<Query, 'columns' | 'unique' | 'ordered'>> {
  /** The method call, such as `head(3)`. */
  readonly code: string
  readonly sql: string
  /** The terms that the step evaluates, and the SQL `from` clause that it evaluates them on. */
  readonly evaluates?: readonly Term[]
  readonly from?: string
  /** A second input. */
  readonly other?: Query
}

/** Adds a step to a query. What the step does not state stays as it was. */
export function extend(input: Query, builder: Builder, step: Step): Query {
  const { code, sql, evaluates = [], from = input.name, other, ...changes } = step
  const name = builder.fresh('step')
  const fails = anyOf(evaluates.map((term) => term.fails))
  return {
    ...input,
    ...changes,
    input,
    name,
    code: `${input.code}\n  .${code}`,
    definitions: [...input.definitions, ...(other?.definitions ?? []), `${name} as materialized (${sql})`],
    failures: [...input.failures, ...(other?.failures ?? []), ...(fails ? [`select ${fails} from ${from}`] : [])],
  }
}

/** The columns that expressions and keys may read. */
export const usable = (query: Query) => query.columns.filter((column) => !column.inexact)

export const namesCode = (names: readonly string[]) => JSON.stringify(names)

export type Output = Term & Column

export const named = (term: Term, name: string): Output => ({ ...term, name })
export const outputCode = ({ code, name }: Output) => `${code}.alias(${JSON.stringify(name)})`
export const outputSql = ({ sql, name }: Output) => `${sql} as ${sqlName(name)}`

export function columnTerm(column: Column): Output {
  return { ...column, code: `col(${JSON.stringify(column.name)})`, sql: sqlName(column.name), fails: undefined }
}
