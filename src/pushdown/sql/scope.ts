import { sql } from 'kysely'
import type { Expr } from '../../core/expr.js'
import { type DataType, formatType } from '../../core/types.js'
import type { ByFamily, KeyForm } from './clauses.js'
import { type Dialect, type Operand, Refusal, type Sql } from './dialect.js'
import { accepted, type OrderKey, type Query, refuse } from './query.js'
import type { Relation } from './select.js'
import type { AnyColumn, AnySource } from './source.js'
import { unlessRefused } from './standard.js'
import { familyKey, translateExpr } from './translate.js'
import type { Binding, Value } from './values.js'

/** A computed column is written out wherever it is read, so one that is built on many others would nest too deeply. */
const MAX_INLINED_SIZE = 500

/** What the parts of one statement share: the dialect, fresh names, and a record of what they use. */
export class Scope {
  readonly params: unknown[] = []
  readonly sources = new Map<AnySource, Set<AnyColumn>>()
  /** Common table expressions, each after those that it reads. */
  readonly definitions: Sql[] = []
  readonly notes = new Set<string>()
  readonly entries = new Set<string>()
  readonly #queries = new Map<Relation, Sql>()
  #tables = 0
  #columns = 0

  constructor(readonly dialect: Dialect<unknown>) {}

  tableAlias(): string {
    return `t${++this.#tables}`
  }

  /** Some servers let an alias hide a column, so these look like none. */
  columnAlias(): string {
    return `_${++this.#columns}`
  }

  /** The source's relation, without an alias. */
  relation(source: AnySource): Sql {
    const { relation } = source
    if (!this.sources.has(source)) this.sources.set(source, new Set())
    if (relation.table) return relation.table
    if (!relation.query) refuse(`${source.name} cannot be part of a larger statement`)
    if (!this.#queries.has(relation)) {
      this.#queries.set(relation, sql`(${relation.query(this.params.length)})`)
      for (const param of relation.params) this.params.push(param)
    }
    return this.#queries.get(relation)!
  }

  lacks(what: string): Refusal {
    return new Refusal(`${this.dialect.name} has no exact form of ${what}`)
  }

  /** Finds an entry of one of the dialect's tables, and records its use. */
  entry<Entry>(path: string, table: ByFamily<Entry> | undefined, type: DataType | undefined): Entry | undefined {
    const key = familyKey(table, type)
    if (key) this.entries.add(`${path}.${key}`)
    return key && table![key]
  }

  read({ value, stored }: Binding): Value | Refusal {
    if (stored) this.sources.get(stored.source)!.add(stored.column)
    if (value instanceof Refusal || value.size <= MAX_INLINED_SIZE) return value
    return new Refusal('the expression is too large to send as SQL')
  }

  translate(query: Query, expr: Expr, filtering = false): Value | Refusal {
    return translateExpr(expr, filtering, this.dialect, ({ id }) => this.read(query.fields.get(id)!), this.entries)
  }

  value(query: Query, expr: Expr): Value {
    return accepted(this.translate(query, expr))
  }

  bind(query: Query, expr: Expr): Binding {
    return expr.kind === 'column' ? query.fields.get(expr.id)! : { value: this.value(query, expr) }
  }

  keyForm(type: DataType): KeyForm<unknown> | Refusal {
    return (
      this.entry('keys', this.dialect.keys, type) ?? this.lacks(`grouping, joining or sorting by ${formatType(type)}`)
    )
  }

  readonly canonical = (value: Operand<unknown>): Sql | Refusal =>
    unlessRefused(this.keyForm(value.type), (form) => form.canonical?.(value) ?? value.sql)

  readonly restore = (canonical: Sql, type: DataType): Sql =>
    accepted(this.keyForm(type)).restore?.(canonical, type) ?? canonical

  orderTerms(keys: readonly OrderKey[]): Sql[] {
    return keys.flatMap(({ value: binding, direction, native }) => {
      const orderTerm = this.dialect.orderTerm ?? accepted<never>(this.lacks('sorting'))
      const value = accepted(this.read(binding))
      if (value.isConstant) return []
      const nullable = direction.nullable && !binding.stored?.notNull
      const terms =
        native && value.type.kind === 'string' ? [binding.stored?.reference ?? value.sql] : this.#sortable(value)
      return terms.map((term) => orderTerm(term, { ...direction, nullable }))
    })
  }

  #sortable(value: Value): readonly Sql[] {
    const form = accepted(this.keyForm(value.type))
    const note = form.sortNote?.(value)
    if (note) this.notes.add(note)
    return accepted(form.sortable?.(value) ?? [accepted(this.canonical(value))])
  }
}
