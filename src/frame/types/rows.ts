import type { AsColumn, ItemsOf, KindOf, NameOf } from './exprs.js'
import type { CallKind, ColumnKind, Resolve } from './kinds.js'
import type { UntypedRow } from './values.js'

interface Entry<Name extends PropertyKey, Value> {
  readonly name: Name
  readonly value: Value
}

type EntryOf<Row, Name extends keyof Row> = Name extends unknown ? Entry<Name, Row[Name]> : never
type KnownNames<Row> = keyof { [Name in keyof Row as string extends Name ? never : Name]: 0 }
type EntriesOf<Row> = string extends keyof Row
  ? EntryOf<Row, KnownNames<Row> & keyof Row> | Entry<string, unknown>
  : EntryOf<Row, keyof Row>

/**
 * A row as one object that is built anew from its columns. A mapped type would still refer to the row before it, and
 * the compiler gives up on a chain of about thirty of those.
 */
export type Flat<Row> =
  EntriesOf<Row> extends infer Entries extends Entry<PropertyKey, unknown>
    ? { [Each in Entries as Each['name']]: Each['value'] }
    : never

type IsUnion<Type, Whole = Type> = Type extends unknown ? ([Whole] extends [Type] ? never : true) : never
/** A pattern such as `string` or `` `a${number}` `` makes an index signature, which an empty object satisfies. */
type IsPattern<Name extends string> = Record<never, never> extends Record<Name, 1> ? true : never
export type IsVague<Name extends string> = IsUnion<Name> | IsPattern<Name>

/** `true` where the names that these arguments give are only known at run time, and otherwise `never`. */
export type HasVagueNames<Items> = [Items] extends [readonly unknown[]]
  ? number extends Items['length']
    ? true
    : IsUnion<Items> | { [Index in keyof Items]: HasVagueNames<Items[Index]> }[number & keyof Items]
  : IsVague<NameOf<AsColumn<Items>>>

/** `Row`, unless `Vague` holds. */
export type Unless<Vague, Row> = [Vague] extends [never] ? Row : UntypedRow

type Exprs<Items extends readonly unknown[]> = AsColumn<ItemsOf<Items[number]>>
export type NamesOf<Items extends readonly unknown[]> = NameOf<Exprs<Items>>

type Computed<Row, Items extends readonly unknown[], Empty = never> = {
  [Item in Exprs<Items> as NameOf<Item>]: Resolve<KindOf<Item>, Row, Empty>
}

export type Without<Row, Names> = { [Name in keyof Row as Name extends Names ? never : Name]: Row[Name] }

/** The row after `select`. */
export type Selected<Row, Items extends readonly unknown[]> = Unless<
  HasVagueNames<Items>,
  Flat<Computed<Row, Items, null>>
>

/** The row after `withColumns`. */
export type WithColumns<Row, Items extends readonly unknown[]> = Unless<
  HasVagueNames<Items>,
  Flat<Without<Row, NamesOf<Items>> & Computed<Row, Items>>
>

/** The row after `withColumnsTopo`. A column that reads another new one, or the one it replaces, may be `unknown`. */
export type WithColumnsTopo<Row, Items extends readonly unknown[]> = WithColumns<
  WithColumns<Without<Row, NamesOf<Items>> & Record<NamesOf<Items>, unknown>, Items>,
  Items
>

/** The row after `drop`. */
export type Dropped<Row, Items extends readonly unknown[]> = Unless<
  HasVagueNames<Items>,
  Flat<Without<Row, NamesOf<Items>>>
>

type VagueRenames<Names> = {
  [Old in keyof Names]-?: Names[Old] extends string ? IsVague<Names[Old]> | IsPattern<Old & string> : true
}[keyof Names]

/** The row after `rename`. */
export type Renamed<Row, Names> = Unless<
  VagueRenames<Names>,
  Flat<Without<Row, keyof Names> & { -readonly [Old in keyof Names as Names[Old] & string]: Row[Old & keyof Row] }>
>

type Unfiltered<Kind> = Kind extends CallKind<'filtered', infer Inner, unknown> ? Unfiltered<Inner> : Kind

/** A bare column that is no key gives a list. */
type Listed<Kind, KeyKinds> = [Unfiltered<Kind>] extends [ColumnKind<unknown>]
  ? [Kind] extends [KeyKinds]
    ? Kind
    : CallKind<'implode', Unfiltered<Kind>, never>
  : Kind

type PerGroup<Row, Keys, Items, Empty> = {
  [Item in Items as NameOf<Item>]: Resolve<Listed<KindOf<Item>, KindOf<Keys>>, Row, Empty>
}

/** The row after `groupBy().agg()`. A group has rows, but without keys there may be none. */
export type Aggregated<Row, Keys extends readonly unknown[], Items extends readonly unknown[]> = Unless<
  HasVagueNames<Keys> | HasVagueNames<Items>,
  Flat<Computed<Row, Keys> & PerGroup<Row, Exprs<Keys>, Exprs<Items>, [Exprs<Keys>] extends [never] ? null : never>>
>
