import { sql } from 'kysely'
import { fail } from '../../core/errors.js'
import type { Sql } from '../../pushdown/sql/dialect.js'
import { compileSql } from '../../pushdown/sql/select.js'
import type { Session, Target, TargetColumn } from './target.js'

type Columns = readonly TargetColumn[]

export const namesOf = (columns: Columns, ...alias: string[]): Sql =>
  sql.join(columns.map(({ name }) => sql.id(...alias, name)))

/** What must be equal for two keys to be the same. The plain column lets an index serve. */
const partsOf = (key: Columns, ...alias: string[]): Sql[] =>
  key.flatMap(({ name, distinguish }) => {
    const value = sql.id(...alias, name)
    return distinguish ? [value, distinguish(value)] : [value]
  })

/** The statements that all engines share, on the table of one session. */
export class Transfer {
  constructor(
    private readonly target: Target,
    private readonly session: Session,
    /** The table, for messages. */
    private readonly name: string,
    private readonly columns: Columns,
  ) {}

  insertion(into: Sql, query: Sql): Sql {
    return sql`insert into ${into} (${namesOf(this.columns)}) ${this.session.insertOption ?? sql``} ${query}`
  }

  async clear(): Promise<void> {
    await (this.session.clear?.() ?? this.#execute(sql`delete from ${this.session.table}`))
  }

  async copyFrom(stage: Sql, where: Sql = sql``): Promise<void> {
    const query = sql`select ${namesOf(this.columns, 's')} from ${stage} as ${sql.id('s')}${where}`
    await this.#execute(this.insertion(this.session.table, query))
  }

  async checkKeys(stage: Sql, key: Columns): Promise<void> {
    const groups = sql.join(partsOf(key))
    const anyNull = sql.join(
      key.map(({ name }) => sql`${sql.id(name)} is null`),
      sql` or `,
    )
    const query = sql`select ${namesOf(key)} from ${stage} group by ${groups} having count(*) > 1 or ${anyNull} limit 1`
    const row = await this.session.firstRow(this.#compile(query))
    if (!row) return
    const values = key.map(({ name }, i) => `"${name}" = ${row[i]?.slice(0, 100) ?? 'null'}`).join(', ')
    const problem = row.includes(null)
      ? `a row with ${values}, and a key must have a value. Filter or fill the nulls first.`
      : `several rows with ${values}. Keep one row for each key, as unique does, first.`
    fail('INVALID_VALUE', `The upsert into ${this.name} was given ${problem}`)
  }

  /** Needs no unique index, and leaves the columns that the query lacks as they are. */
  async merge(stage: Sql, key: Columns): Promise<void> {
    const { session } = this
    const [t, s] = [sql.id('t'), sql.id('s')]
    const given = partsOf(key, 's')
    const matches = sql.join(
      partsOf(key, 't').map((stored, i) => sql`${stored} = ${given[i]!}`),
      sql` and `,
    )
    const values = this.columns.filter((column) => !key.includes(column))
    if (values.length > 0 && session.update) await session.update(stage, matches, values)
    else if (values.length > 0) {
      const settings = sql.join(values.map(({ name }) => sql`${sql.id(name)} = ${sql.id('s', name)}`))
      await this.#execute(sql`update ${session.table} as ${t} set ${settings} from ${stage} as ${s} where ${matches}`)
    }
    // Without an index on the key, SQLite and MariaDB would scan the table for each row of a NOT EXISTS.
    const isNew = sql`${sql.id('t', key[0]!.name)} is null`
    await this.copyFrom(stage, sql` left join ${session.table} as ${t} on ${matches} where ${isNew}`)
  }

  #compile(statement: Sql) {
    return compileSql(statement, { params: [] }, this.target.dialect)
  }

  #execute(statement: Sql): Promise<number> {
    return this.session.execute(this.#compile(statement))
  }
}
