import { sql } from 'kysely'
import type { Statement } from '../../connectors/postgres/exchange.js'
import { parseTextRow, type WireField } from '../../connectors/postgres/messages.js'
import { encodeParameter } from '../../connectors/postgres/parameters.js'
import { type ReadContext, run } from '../../connectors/postgres/read.js'
import { postgres } from '../../pushdown/sql/dialects/postgres.js'
import { compileSql, type Relation } from '../../pushdown/sql/select.js'

/** A type with its domains resolved. */
export interface ServerType {
  readonly oid: number
  readonly modifier: number
  /** As SQL, quoted and qualified where it must be. */
  readonly name: string
  readonly isEnum: boolean
  readonly isCitext: boolean
  readonly isCollatable: boolean
  readonly item: ServerType | undefined
}

export interface Collation {
  readonly name: string | null
  readonly deterministic: boolean
  readonly bytewise: boolean
}

export interface ServerColumn {
  readonly name: string
  readonly isComputed: boolean
  readonly type: ServerType
  readonly collation: Collation | undefined
}

export interface Catalog {
  readonly columns: readonly ServerColumn[]
  readonly isUtf8: boolean
  readonly estimatedRows: number | undefined
}

type TextRow = (string | null)[]

function textQuery(text: string, params: readonly unknown[], onRow: (row: TextRow) => void): Statement {
  return {
    sql: text,
    values: params.map(encodeParameter),
    onRows({ bytes, cursors }) {
      for (const at of cursors) onRow(parseTextRow(bytes, at))
    },
  }
}

/** Asks for the collations of these columns, also computed ones, without running the relation. */
export function collationsOf(relation: Relation, names: readonly string[], onRow: (row: TextRow) => void): Statement {
  const collations = sql.join(names.map((name) => sql`pg_catalog.pg_collation_for("q".${sql.id(name)})`))
  const empty = sql`(select * from ${relation.sql} limit 0) as "q"`
  const compiled = compileSql(
    sql`select ${collations} from (select) as "o" left join ${empty} on true`,
    relation,
    postgres,
  )
  return textQuery(compiled.sql, compiled.params, onRow)
}

const TYPES = `
  with recursive wanted(oid) as (
    select unnest($1::oid[])
    union
    select case when t.typtype = 'd' then t.typbasetype else t.typelem end
    from wanted join pg_catalog.pg_type t using (oid)
  )
  select oid, pg_catalog.format_type(oid, -1), typtype, typname, typcollation <> 0, typbasetype, typtypmod,
    case when typoutput = 'pg_catalog.array_out'::regproc then typelem end
  from wanted join pg_catalog.pg_type using (oid)`

// The columns that name a database's provider differ between versions, so they are read through JSON.
const SETTINGS = `
  select current_setting('server_encoding'), coalesce(to_jsonb(d) ->> 'datlocprovider', 'c'), datcollate,
    (select reltuples from pg_catalog.pg_class where oid = $1 and relkind in ('r', 'm', 'p') and reltuples > 0)
  from pg_catalog.pg_database d where datname = current_database()`

const COLLATIONS = `
  select name, collisdeterministic, collprovider, collcollate
  from unnest($1::text[]) as name join pg_catalog.pg_collation on oid = name::regcollation`

/** The built-in provider always orders by code point, and the C library does for these locales. */
const ordersByBytes = (provider: unknown, locale: unknown): boolean =>
  provider === 'b' || (provider === 'c' && (locale === 'C' || locale === 'POSIX'))

function resolveType(rows: ReadonlyMap<number, TextRow>, oid: number, modifier: number): ServerType {
  const [, name, kind, bareName, collatable, base, baseModifier, item] = rows.get(oid)!
  if (kind === 'd') return resolveType(rows, Number(base), Number(baseModifier))
  return {
    oid,
    modifier,
    name: name!,
    isEnum: kind === 'e',
    isCitext: kind === 'b' && bareName === 'citext',
    isCollatable: collatable === 't',
    item: item ? resolveType(rows, Number(item), modifier) : undefined,
  }
}

/** Looks up what a RowDescription does not say. */
export async function readCatalog(
  context: ReadContext,
  relation: Relation,
  fields: readonly WireField[],
  isTable: boolean,
): Promise<Catalog> {
  const typeRows = new Map<number, TextRow>()
  const settings: TextRow = []
  await run(context, [
    textQuery(TYPES, [fields.map((field) => field.oid)], (row) => typeRows.set(Number(row[0]), row)),
    textQuery(SETTINGS, [isTable ? (fields[0]?.table ?? 0) : 0], (row) => settings.push(...row)),
  ])
  const [encoding, defaultProvider, defaultLocale, rows] = settings
  const types = fields.map((field) => resolveType(typeRows, field.oid, field.modifier))

  const texts = fields.filter((_, i) => types[i]!.isCollatable && !types[i]!.item).map((field) => field.name)
  const names: TextRow = []
  const known = new Map<string | null, Collation>([[null, { name: null, deterministic: false, bytewise: false }]])
  if (texts.length > 0) {
    await run(context, [collationsOf(relation, texts, (row) => names.push(...row))])
    await run(context, [
      textQuery(COLLATIONS, [[...new Set(names)]], ([name, deterministic, provider, locale]) => {
        const bytewise =
          provider === 'd' ? ordersByBytes(defaultProvider, defaultLocale) : ordersByBytes(provider, locale)
        known.set(name!, { name: name!, deterministic: deterministic === 't', bytewise })
      }),
    ])
  }
  const collations = new Map(texts.map((name, i) => [name, known.get(names[i]!)]))
  return {
    columns: fields.map(({ name, table }, i) => ({
      name,
      isComputed: table === 0,
      type: types[i]!,
      collation: collations.get(name),
    })),
    isUtf8: encoding === 'UTF8',
    estimatedRows: rows ? Math.round(Number(rows)) : undefined,
  }
}
