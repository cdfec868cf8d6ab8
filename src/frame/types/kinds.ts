/**
 * An expression's result kind: a recipe for its JS type, which is worked out once the expression meets a row type.
 * Anything that is none of these is `unknown`.
 */
export interface ColumnKind<Name> {
  readonly column: Name
}

export interface ValueKind<Value> {
  readonly value: Value
}

export interface CallKind<Rule, First, Second> {
  readonly rule: Rule
  readonly first: First
  readonly second: Second
}

export interface StructKind<Fields> {
  readonly fields: Fields
}

type NullOf<Value> = null extends Value ? null : never
type Present<Value> = Exclude<Value, null | undefined>

/** A string here is a decimal, a time or parsed text, and a date gives a date or a duration. */
type Computed<A, B> = [A | B] extends [number | boolean]
  ? number
  : [Extract<A | B, Date>] extends [never]
    ? string | number
    : Date | number

type Added<A, B> = [A] extends [Date] ? Date : Computed<A, B>
type Subtracted<A, B> = [A] extends [Date]
  ? [B] extends [Date]
    ? number
    : [B] extends [number]
      ? Date
      : Date | number
  : Computed<A, B>
type Summed<Value> = [Value] extends [never] ? number : Value extends string ? string : number
type Averaged<Value> = [Value] extends [never] ? number : Value extends Date ? Date : number
type ItemOf<Value> = Value extends readonly (infer Item)[] ? Item : Value
type Known<Inputs, Result> = unknown extends Inputs ? unknown : Result

/** The JS type of each family of functions, from those of two arguments. `Empty` is null where there may be no rows. */
export interface KindRules<A, B, Empty> {
  test: boolean | NullOf<A | B>
  add: Known<A | B, Added<Present<A>, Present<B>> | NullOf<A | B>>
  sub: Known<A | B, Subtracted<Present<A>, Present<B>> | NullOf<A | B>>
  mul: Known<A | B, Computed<Present<A>, Present<B>> | NullOf<A | B>>
  div: number | NullOf<A | B>
  /** A zero divisor gives null. */
  wholeDiv: Known<A | B, Computed<Present<A>, Present<B>> | null>
  numeric: Known<A, Summed<Present<A>> | NullOf<A>>
  /** The second argument's type, null where the first is. */
  become: B | NullOf<A>
  either: A | B
  fill: Known<A, Present<A> | (null extends A ? B : Present<B>)>
  sum: Known<A, Summed<Present<A>>>
  mean: Known<A, Averaged<Present<A>> | NullOf<A> | Empty>
  pick: A | Empty
  /** A filter may leave no rows. */
  filtered: A | null
  implode: A[]
  first: A
  item: Known<A, ItemOf<A> | null>
  items: A | NullOf<B>
  itemSum: Known<A, Summed<Present<ItemOf<A>>> | NullOf<A>>
  itemMean: Known<A, Averaged<Present<ItemOf<A>>> | null>
  joined: string | NullOf<A>
  /** A null list makes the result null, and any other null is an item. */
  concatenated: Known<A, ItemOf<A>[] | ([Extract<A, readonly unknown[]>] extends [never] ? never : NullOf<A>)>
  top: Known<A, Present<A>[]>
  field: Known<A, (B extends keyof Present<A> ? Present<A>[B] : unknown) | NullOf<A>>
}

/** Deeper expressions are `unknown`, which keeps the compiler within its own limits. */
type MaxDepth = 16

/** The JS type of an expression of this kind over this row. */
export type Resolve<Kind, Row, Empty = never, Depth extends unknown[] = []> =
  Kind extends ColumnKind<infer Name>
    ? Name extends keyof Row
      ? Row[Name]
      : unknown
    : Kind extends ValueKind<infer Value>
      ? Value
      : Depth['length'] extends MaxDepth
        ? unknown
        : Kind extends CallKind<infer Rule extends KindRule, infer First, infer Second>
          ? KindRules<
              Resolve<First, Row, Empty, [...Depth, 0]>,
              Resolve<Second, Row, Empty, [...Depth, 0]>,
              Empty
            >[Rule]
          : Kind extends StructKind<infer Fields>
            ? { [Name in keyof Fields]: Resolve<Fields[Name], Row, Empty, [...Depth, 0]> }
            : unknown

export type KindRule = keyof KindRules<never, never, never>
