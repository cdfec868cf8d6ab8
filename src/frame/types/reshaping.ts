import type { Flat, HasVagueNames, NamesOf, Unless } from './rows.js'

type ItemOf<List> = unknown extends List
  ? unknown
  : List extends ReadonlyMap<infer Key, infer Value>
    ? { key: Key; value: Value } | null
    : List extends readonly (infer Item)[]
      ? Item | null
      : null

/** The row after `explode`. */
export type Exploded<Row, Items extends readonly unknown[]> = Unless<
  HasVagueNames<Items>,
  Flat<{ [Name in keyof Row]: Name extends NamesOf<Items> ? ItemOf<Row[Name]> : Row[Name] }>
>

type AnyName<Rows> = Rows extends unknown ? keyof Rows : never
type ValueOrNull<Rows, Name> = Rows extends unknown ? (Name extends keyof Rows ? Rows[Name] : null) : never

/** The row after `concat` of frames with any of these rows. */
export type Stacked<Rows> = Flat<{ [Name in AnyName<Rows>]: ValueOrNull<Rows, Name> }>
