import type { AsColumn, ItemsOf, KindOf } from './exprs.js'
import type { ColumnKind } from './kinds.js'
import type { Flat, HasVagueNames, IsVague, Unless, Without } from './rows.js'

type Option<Options, Name, Default> = Name extends keyof Options
  ? Exclude<Options[Name], undefined> | (undefined extends Options[Name] ? Default : never)
  : Default

type KeysOf<Options, Side> = Option<Options, 'on', Option<Options, Side, []>>
type KeyKinds<Options, Side> = KindOf<AsColumn<ItemsOf<KeysOf<Options, Side>>>>
type KeyNames<Kinds> = Kinds extends ColumnKind<infer Name> ? Name : never

/** Keys are merged only where all of them are plain columns. */
type MergedKeys<Options, Side> = [KeyKinds<Options, 'leftOn'> | KeyKinds<Options, 'rightOn'>] extends [
  ColumnKind<string>,
]
  ? KeyNames<KeyKinds<Options, Side>>
  : never

type Nullable<Row> = { [Name in keyof Row]: Row[Name] | null }

/** Beside an untyped side, no name on the right is known to keep its place. */
type SideBySide<Left, Right, Suffix extends string, Taken = keyof Left> = string extends Taken
  ? Left
  : Flat<Left & { [Name in keyof Right as Name extends Taken ? `${Name & string}${Suffix}` : Name]: Right[Name] }>

type ByKind<Left, Right, Options, How, Suffix extends string> = How extends 'semi' | 'anti'
  ? Left
  : How extends 'inner' | 'cross'
    ? SideBySide<Left, Without<Right, MergedKeys<Options, 'rightOn'>>, Suffix>
    : How extends 'left'
      ? SideBySide<Left, Nullable<Without<Right, MergedKeys<Options, 'rightOn'>>>, Suffix>
      : How extends 'right'
        ? SideBySide<Nullable<Without<Left, MergedKeys<Options, 'leftOn'>>>, Right, Suffix>
        : SideBySide<Nullable<Left>, Nullable<Right>, Suffix>

type SuffixOf<Options> = Option<Options, 'suffix', '_right'> & string

/** The row after a join. */
export type Joined<Left, Right, Options> = Unless<
  HasVagueNames<KeysOf<Options, 'leftOn'>> | HasVagueNames<KeysOf<Options, 'rightOn'>> | IsVague<SuffixOf<Options>>,
  ByKind<Left, Right, Options, Option<Options, 'how', 'inner'>, SuffixOf<Options>>
>
