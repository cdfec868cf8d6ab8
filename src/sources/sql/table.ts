import type { Batch } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { fail } from '../../core/errors.js'
import { call, type Expr, newField } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { ColumnStatistics, Grade, ScanContext, ScanRequest, Table } from '../../core/source.js'
import { type DataType, type NamedType, sameType } from '../../core/types.js'
import { compileProjection } from '../../executor/compile/index.js'
import { forEachMorsel } from '../../executor/morsel.js'
import { type Dialect, Refusal, type SqlColumn } from '../../pushdown/sql/dialect.js'
import { type CompiledSql, compileSql, type Relation, selectFrom } from '../../pushdown/sql/select.js'
import { translateFilter } from '../../pushdown/sql/translate.js'

/** A column as its connector delivers it. Where `delivered` is not its type, it is cast locally. */
export type DeliveredColumn<Traits> = SqlColumn<Traits> & { readonly delivered: DataType }

export interface SqlRead<Column> {
  readonly statement: CompiledSql
  readonly columns: readonly Column[]
  /** The columns that the statement's filters read. */
  readonly filtered: readonly Column[]
  /** The statement is the user's SQL alone. `columns` are then all of its columns, without their `selection`. */
  readonly unwrapped?: boolean | undefined
}

/** A statement over any relations of one database. Each of its columns is a relation's own, or `computed`. */
export interface StatementRead<Traits, Column extends DeliveredColumn<Traits>> {
  readonly statement: CompiledSql
  readonly columns: readonly Column[]
  /** Each relation that it reads, as given to {@link SqlTable}, with the columns that its expressions use. */
  readonly sources: ReadonlyMap<SqlSource<Traits, Column>, readonly Column[]>
}

/** Runs whole sub-plans. Relations can meet in one statement if they have the very same object. */
export interface SqlDatabase<Traits, Column extends DeliveredColumn<Traits>> {
  /** How to read what the dialect's `output` selects for this type. `name` is for messages. */
  computed(name: string, type: DataType): Column | Refusal
  /** Columns are matched by position: their names in the statement are generated. */
  read(request: StatementRead<Traits, Column>, context: ScanContext): AsyncIterable<Batch>
}

/** What an engine supplies to make a relation a {@link Table}. */
export interface SqlSource<Traits, Column extends DeliveredColumn<Traits>> {
  readonly name: string
  readonly dialect: Dialect<Traits>
  readonly relation: Relation
  /** By their names in the frame. */
  readonly columns: ReadonlyMap<string, Column>
  readonly estimatedRows: number | undefined
  statistics?(column: string): ColumnStatistics
  /** Without it, only filters, columns and limits go down. */
  readonly database?: SqlDatabase<Traits, Column> | undefined
  read(request: SqlRead<Column>, context: ScanContext): AsyncIterable<Batch>
}

export class SqlTable<Traits, Column extends DeliveredColumn<Traits>> implements Table {
  readonly name: string
  readonly columns: readonly NamedType[]
  readonly ordered: boolean
  readonly estimatedRows: number | undefined
  // Private, so that printing a plan shows no connection.
  readonly #source: SqlSource<Traits, Column>

  constructor(source: SqlSource<Traits, Column>) {
    this.#source = source
    this.name = source.name
    this.columns = Array.from(source.columns, ([name, { type }]) => ({ name, type }))
    this.ordered = source.relation.ordered
    this.estimatedRows = source.estimatedRows
  }

  get database(): object | undefined {
    return this.#source.database
  }

  statistics(column: string): ColumnStatistics {
    return this.#source.statistics?.(column) ?? {}
  }

  grade(filter: Expr): Grade {
    const translated = translateFilter(filter, this.#source.dialect, this.#source.columns)
    if (translated instanceof Refusal) return { match: 'unsupported', reason: translated.reason }
    return translated.superset === undefined ? { match: 'exact' } : { match: 'superset', reason: translated.superset }
  }

  query(request: ScanRequest): string {
    return this.#plan(request).statement.sql
  }

  async *scan(request: ScanRequest, context: ScanContext): AsyncGenerator<Batch> {
    const read = this.#plan(request)
    const batches = this.#source.read(read, context)
    if (read.columns.every(({ type, delivered }) => sameType(type, delivered))) return yield* batches

    const inputs = read.columns.map(({ delivered }, i) => newField(request.fields[i]!.name, delivered))
    const casts = read.columns.map(({ type, delivered }, i) =>
      sameType(type, delivered) ? inputs[i]! : call('cast', [inputs[i]!], type, { strict: true }),
    )
    const project = compileProjection(casts, inputs)
    for await (const batch of batches) {
      const morsels: Batch[] = []
      forEachMorsel(batch, (morsel, _, arena) => {
        // What was cast lives in the arena, which lasts only for this call.
        const columns = project(morsel, arena).map((column, i) =>
          casts[i] === inputs[i] ? column : concatColumns(column.type, [column]),
        )
        morsels.push({ length: morsel.length, columns })
      })
      yield* morsels
    }
  }

  #plan({ fields, filters, limit }: ScanRequest): SqlRead<Column> {
    const { dialect, relation, columns: byName } = this.#source
    const columns = fields.map(({ name }) => byName.get(name)!)
    const translated = filters.map((filter) => {
      const condition = translateFilter(filter, dialect, byName)
      if (condition instanceof Refusal)
        fail('INTERNAL', `${this.name} was given a filter although ${condition.reason}.`)
      return condition
    })
    return {
      statement: compileSql(selectFrom(relation, { columns, filters: translated, limit }, dialect), relation, dialect),
      columns,
      filtered: fieldsIn(filters).map(({ name }) => byName.get(name)!),
    }
  }
}
