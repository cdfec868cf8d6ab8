import type { ItemsOf } from './exprs.js'
import type { Option } from './joins.js'
import type { Flat, HasVagueNames, IsVague, NamesOf, Unless, Without } from './rows.js'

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

/** The row after `dropNulls`. */
export type WithoutNulls<Row, Items extends readonly unknown[]> = [HasVagueNames<Items>] extends [never]
  ? Flat<{
      [Name in keyof Row]: Name extends (Items extends readonly [] ? Name : NamesOf<Items>)
        ? Exclude<Row[Name], null>
        : Row[Name]
    }>
  : Row

type Opened<Struct> = unknown extends Struct
  ? Record<string, unknown>
  : { [Name in keyof NonNullable<Struct>]: NonNullable<Struct>[Name] | (Struct & null) }

type AllOpened<Row, Names> = (Names extends keyof Row ? (fields: Opened<Row[Names]>) => void : never) extends (
  fields: infer All,
) => void
  ? All
  : never

/** The row after `unnest`. */
export type Unnested<Row, Items extends readonly unknown[]> = Unless<
  HasVagueNames<Items>,
  Flat<Without<Row, NamesOf<Items>> & AllOpened<Row, NamesOf<Items>>>
>

type Listed<Options, Name> = ItemsOf<Option<Options, Name, []>>
/** The columns that an option names or, without it, all but `Others`. */
type ListedOrRest<Row, Options, Name, Others> = (Name extends keyof Options
  ? Listed<Options, Name>
  : Exclude<keyof Row, Others>) &
  keyof Row

type VariableName<Options> = Option<Options, 'variableName', 'variable'> & string
type ValueName<Options> = Option<Options, 'valueName', 'value'> & string

/** The row after `unpivot`. */
export type Unpivoted<
  Row,
  Options,
  On extends keyof Row = ListedOrRest<Row, Options, 'on', Listed<Options, 'index'>>,
> = Unless<
  HasVagueNames<Option<Options, 'index', []>> | IsVague<VariableName<Options>> | IsVague<ValueName<Options>>,
  Flat<
    Pick<Row, Listed<Options, 'index'> & keyof Row> &
      Record<VariableName<Options>, On & string> &
      Record<ValueName<Options>, Row[On]>
  >
>

type Printable = string | number | bigint | boolean | null
type Cell<Value, Aggregate> = Aggregate extends 'count' | 'len'
  ? number
  : Aggregate extends 'sum' | 'mean'
    ? [Value] extends [number | boolean | null]
      ? number | (Aggregate extends 'mean' ? null : never)
      : unknown
    : Value | null

type LabelNames<Labels extends readonly unknown[]> = {
  [I in keyof Labels]: Labels[I] extends Printable ? `${Labels[I]}` : string
}

type Cells<Row, Values extends keyof Row, Label extends string, Aggregate> = [IsVague<Values & string>] extends [never]
  ? Record<Label, Cell<Row[Values], Aggregate>>
  : { [Name in Values as `${Name & string}_${Label}`]: Cell<Row[Name], Aggregate> }

/** The row after `pivot`. */
export type Pivoted<
  Row,
  On,
  Labels extends readonly unknown[],
  Options,
  Values extends keyof Row = ListedOrRest<Row, Options, 'values', On | Listed<Options, 'index'>>,
> = Unless<
  | HasVagueNames<LabelNames<Labels>>
  | HasVagueNames<Option<Options, 'index', []>>
  | HasVagueNames<Option<Options, 'values', []>>
  | (string extends Values ? true : never),
  Flat<
    Pick<Row, ListedOrRest<Row, Options, 'index', On | Values>> &
      Cells<Row, Values, LabelNames<Labels>[number] & string, Option<Options, 'aggregate', 'first'>>
  >
>
