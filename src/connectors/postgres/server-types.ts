/** A type with its domains resolved. */
export interface ServerType {
  readonly oid: number
  /** That of its outermost domain, or else `oid`. */
  readonly declaredOid: number
  readonly modifier: number
  /** As SQL, quoted and qualified where it must be. */
  readonly name: string
  readonly isEnum: boolean
  readonly isCitext: boolean
  readonly isCollatable: boolean
  readonly item: ServerType | undefined
}

/** Gives a row, which starts with its oid, for each of the types in `$1` and for those that they are made of. */
export const TYPES = `
  with recursive wanted(oid) as (
    select unnest($1::oid[])
    union
    select case when t.typtype = 'd' then t.typbasetype else t.typelem end
    from wanted join pg_catalog.pg_type t using (oid)
  )
  select oid, pg_catalog.format_type(oid, -1), typtype, typname, typcollation <> 0, typbasetype, typtypmod,
    case when typoutput = 'pg_catalog.array_out'::regproc then typelem end
  from wanted join pg_catalog.pg_type using (oid)`

export function resolveType(
  rows: ReadonlyMap<number, readonly (string | null)[]>,
  oid: number,
  modifier: number,
): ServerType {
  const [, name, kind, bareName, collatable, base, baseModifier, item] = rows.get(oid)!
  if (kind === 'd') return { ...resolveType(rows, Number(base), Number(baseModifier)), declaredOid: oid }
  return {
    oid,
    declaredOid: oid,
    modifier,
    name: name!,
    isEnum: kind === 'e',
    isCitext: kind === 'b' && bareName === 'citext',
    isCollatable: collatable === 't',
    item: item ? resolveType(rows, Number(item), modifier) : undefined,
  }
}

/** The precision and scale in the modifier of a numeric. The scale may be negative, or above the precision. */
export const numericDigits = (modifier: number): { precision: number; scale: number } => ({
  precision: (modifier - 4) >> 16,
  scale: ((modifier - 4) << 21) >> 21,
})
