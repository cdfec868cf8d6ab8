import type { Schema } from '../../core/types.js'
import type { Flat, Without } from './rows.js'
import type { ReadBack, RowOfSchema, UntypedRow } from './values.js'

type KeysOfAny<Row> = Row extends unknown ? keyof Row : never
type ValueInAny<Row, Name> = Row extends unknown ? (Name extends keyof Row ? Row[Name] : null) : never

/** The row type of columns or rows of JS values. */
export type RowOfData<Data> = Data extends readonly (infer Row)[]
  ? { [Name in KeysOfAny<Row>]: ReadBack<ValueInAny<Row, Name>> } & {}
  : { -readonly [Name in keyof Data]: Data[Name] extends ArrayLike<infer Item> ? ReadBack<Item> : unknown } & {}

/** A row with the types that a `schema` option states. */
export type Overridden<Row, Options> = Options extends { readonly schema: infer Columns extends Schema }
  ? string extends keyof Columns
    ? UntypedRow
    : Flat<Without<Row, keyof Columns> & RowOfSchema<Columns>>
  : Row

/** Kysely users declare 64-bit integers as strings and JSON as what it parses to, and neither arrives that way. */
type FromKysely<Value> = unknown extends Value
  ? unknown
  : Value extends string
    ? string extends Value
      ? string | number
      : Value
    : Value extends number
      ? Value
      : Value extends bigint | boolean | Date | Uint8Array | null | undefined
        ? ReadBack<Value>
        : unknown

/** The row type of a Kysely select. */
export type RowOfSelect<Output> = { [Name in keyof Output]-?: FromKysely<Output[Name]> } & {}
