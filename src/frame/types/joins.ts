import type { AsColumn, ItemsOf, KindOf } from './exprs.js'
import type { ColumnKind } from './kinds.js'
import type { Flat, HasVagueNames, IsVague, Unless, Without } from './rows.js'

export type Option<Options, Name, Default> = Name extends keyof Options
  ? Exclude<Options[Name], undefined> | (undefined extends Options[Name] ? Default : never)
  : Default

type KeysOf<Options, Side> = Option<Options, 'on', Option<Options, Side, []>>
type KeyKinds<Options, Side> = KindOf<AsColumn<ItemsOf<KeysOf<Options, Side>>>>
type KeyNames<Kinds> = Kinds extends ColumnKind<infer Name> ? Name : never

/** Keys are merged only where all of them are plain columns. */
type MergedKeys<Options, Side> = [Option<Options, 'coalesce', true>] extends [true] ? PlainKeys<Options, Side> : never

type PlainKeys<Options, Side> = [KeyKinds<Options, 'leftOn'> | KeyKinds<Options, 'rightOn'>] extends [
  ColumnKind<string>,
]
  ? KeyNames<KeyKinds<Options, Side>>
  : never

type Nullable<Row> = { [Name in keyof Row]: Row[Name] | null }

/** Beside an untyped side, no name on the right is known to keep its place. */
type SideBySide<Left, Right, Suffix extends string, Taken = keyof Left> = string extends Taken
  ? Left
  : Flat<Left & { [Name in keyof Right as Name extends Taken ? `${Name & string}${Suffix}` : Name]: Right[Name] }>

type RightKeyValue<Right, Options, Name> = 'on' extends keyof Options
  ? Right[Name & keyof Right]
  : Right[PlainKeys<Options, 'rightOn'> & keyof Right]

/** The left side of a full join whose keys take their values from either side. */
type Coalesced<Left, Right, Options> = {
  [Name in keyof Left]:
    | Left[Name]
    | (Name extends PlainKeys<Options, 'leftOn'> ? RightKeyValue<Right, Options, Name> : null)
}

type ByKind<Left, Right, Options, How, Suffix extends string> = How extends 'semi' | 'anti'
  ? Left
  : How extends 'inner' | 'cross'
    ? SideBySide<Left, Without<Right, MergedKeys<Options, 'rightOn'>>, Suffix>
    : How extends 'left'
      ? SideBySide<Left, Nullable<Without<Right, MergedKeys<Options, 'rightOn'>>>, Suffix>
      : How extends 'right'
        ? SideBySide<Nullable<Without<Left, MergedKeys<Options, 'leftOn'>>>, Right, Suffix>
        : Option<Options, 'coalesce', false> extends true
          ? SideBySide<Coalesced<Left, Right, Options>, Nullable<Without<Right, PlainKeys<Options, 'rightOn'>>>, Suffix>
          : SideBySide<Nullable<Left>, Nullable<Right>, Suffix>

type SuffixOf<Options> = Option<Options, 'suffix', '_right'> & string

/** The row after a join. */
export type Joined<Left, Right, Options> = Unless<
  | (boolean extends Option<Options, 'coalesce', true> ? true : never)
  | HasVagueNames<KeysOf<Options, 'leftOn'>>
  | HasVagueNames<KeysOf<Options, 'rightOn'>>
  | IsVague<SuffixOf<Options>>,
  ByKind<Left, Right, Options, Option<Options, 'how', 'inner'>, SuffixOf<Options>>
>

type RightBy<Options> = Option<Options, 'by', Option<Options, 'byRight', []>>

/** The row after a join that leaves the right side's `by` columns and `Merged` out. */
type JoinedBy<Left, Right, Options, Merged extends string = never> = Unless<
  HasVagueNames<RightBy<Options>> | ([Merged] extends [never] ? never : IsVague<Merged>) | IsVague<SuffixOf<Options>>,
  SideBySide<Left, Without<Right, ItemsOf<RightBy<Options>> | Merged>, SuffixOf<Options>>
>

/** The row after `joinAsof`. */
export type JoinedAsof<Left, Right, Options> = JoinedBy<
  Left,
  Nullable<Right>,
  Options,
  Option<Options, 'on', Option<Options, 'leftOn', never> & Option<Options, 'rightOn', never>> & string
>

/** The row after `joinBetween`. */
export type JoinedBetween<Left, Right, Options> = JoinedBy<
  Left,
  Option<Options, 'how', 'left'> extends 'inner' ? Right : Nullable<Right>,
  Options
>
