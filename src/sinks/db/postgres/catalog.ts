import { resolveType, TYPES } from '../../../connectors/postgres/server-types.js'
import type { Transaction } from '../../../connectors/postgres/transaction.js'
import { type PostgresColumn, postgresColumn } from './columns.js'

/** What the server says of a table. */
export interface Description {
  readonly columns: readonly PostgresColumn[]
  /** False for a view, and for a table with rules or row security, which COPY would refuse or pass by. */
  readonly takesCopy: boolean
  readonly isForeign: boolean
  /** Differs once the types of the columns have changed. */
  readonly shape: string
}

// Two calls that would both create the table take turns.
const ARRIVE = `
  select version() ~* 'emscripten|wasm',
    case when to_regclass($1) is null then pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended('downdraft ' || $1, 0)) end`

// A trigger that runs before each insert may fill any column.
const COLUMNS = `
  select attname, atttypid, atttypmod, pg_catalog.format_type(atttypid, atttypmod),
    attnotnull and not exists (select from pg_catalog.pg_trigger where tgrelid = c.oid and tgtype & 7 = 7),
    atthasdef or attidentity <> '' or typdefault is not null, attgenerated <> '',
    relkind in ('r', 'p') and not relhasrules and not pg_catalog.row_security_active(c.oid), relkind = 'f'
  from pg_catalog.pg_class c
    left join pg_catalog.pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
    left join pg_catalog.pg_type t on t.oid = atttypid
  where c.oid = to_regclass($1) order by attnum`

const LABELS = 'select enumtypid, enumlabel from pg_catalog.pg_enum where enumtypid = any($1::oid[])'

// Partitions and child tables lose their rows too.
const CASCADES = `
  with recursive cleared(oid) as (
    select $1::regclass::oid union select inhrelid from pg_catalog.pg_inherits join cleared on inhparent = oid
  )
  select conrelid::regclass from pg_catalog.pg_constraint
  where contype = 'f' and confdeltype in ('c', 'n', 'd') and confrelid in (table cleared) and conrelid not in (table cleared)`

type Row = readonly (string | null)[]

const shapeOf = (rows: readonly Row[]): string => JSON.stringify(rows.map((row) => row.slice(0, 3)))

/** Waits for whoever else creates this table, and tells whether the server is PGlite. */
export async function arrive(transaction: Transaction, table: string): Promise<{ isEmbedded: boolean }> {
  return { isEmbedded: (await transaction.query(ARRIVE, [table])).rows[0]![0] === 't' }
}

export async function currentShape(transaction: Transaction, table: string): Promise<string> {
  return shapeOf((await transaction.query(COLUMNS, [table])).rows)
}

/** Another table whose rows would be deleted or changed with those of this one. */
export async function dependentOf(transaction: Transaction, table: string): Promise<string | undefined> {
  return (await transaction.query(CASCADES, [table])).rows[0]?.[0] ?? undefined
}

export async function describe(transaction: Transaction, table: string): Promise<Description | undefined> {
  const { rows } = await transaction.query(COLUMNS, [table])
  if (rows.length === 0) return undefined
  const named = rows.filter(([name]) => name !== null)
  const typeRows = (await transaction.query(TYPES, [`{${named.map((row) => row[1])}}`])).rows
  const types = new Map(typeRows.map((row) => [Number(row[0]), row]))
  const labels = new Map(typeRows.flatMap(([oid, , kind]) => (kind === 'e' ? [[Number(oid), [] as string[]]] : [])))
  if (labels.size > 0) {
    const found = await transaction.query(LABELS, [`{${[...labels.keys()]}}`])
    for (const [oid, label] of found.rows) labels.get(Number(oid))!.push(label!)
  }
  const columns = named.map(([name, oid, modifier, sqlType, ...flags]) => {
    const [notNull = false, hasDefault = false, isGenerated = false] = flags.map((flag) => flag === 't')
    const facts = { name: name!, sqlType: sqlType!, notNull, hasDefault, isGenerated }
    return postgresColumn(facts, resolveType(types, Number(oid), Number(modifier)), labels)
  })
  return { columns, takesCopy: rows[0]![7] === 't', isForeign: rows[0]![8] === 't', shape: shapeOf(rows) }
}
