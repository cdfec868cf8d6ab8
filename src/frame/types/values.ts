import type { DataType, ListType, MapType, Schema, StructType } from '../../core/types.js'
import type { TemporalValue } from '../values/literals.js'

/** The row of a frame whose columns the compiler does not know. */
export type UntypedRow = Record<string, unknown>

/** A JS value that stands for a literal. */
export type LiteralValue = null | boolean | number | bigint | string | Date | Uint8Array | TemporalValue

interface PlainValues {
  null: never
  boolean: boolean
  string: string
  decimal: string
  time: string
  binary: Uint8Array
  date: Date
  datetime: Date
}

/** What `toRows()` gives by default for a value of this type that is not null. */
export type ValueOfType<Type extends DataType> = DataType extends Type
  ? unknown
  : Type extends ListType<infer Item>
    ? (ValueOfType<Item> | null)[]
    : Type extends MapType<infer Key, infer Value>
      ? Map<ValueOfType<Key>, ValueOfType<Value> | null>
      : Type extends StructType<infer Fields>
        ? RowOfSchema<Fields>
        : Type['kind'] extends keyof PlainValues
          ? PlainValues[Type['kind']]
          : number

/** The row type of a schema. Every column admits null. */
export type RowOfSchema<Columns extends Schema> = {
  -readonly [Name in keyof Columns]: ValueOfType<Columns[Name]> | null
} & {}

/** What `toRows()` gives back for a JS value that went in. */
export type ReadBack<Value> = unknown extends Value
  ? unknown
  : Value extends null | undefined
    ? null
    : Value extends number | bigint
      ? number
      : Value extends string
        ? string
        : Value extends boolean
          ? boolean
          : Value extends Date | TemporalValue
            ? Date
            : Value extends Uint8Array
              ? Uint8Array
              : Value extends ArrayLike<infer Item>
                ? ReadBack<Item>[]
                : Value extends ReadonlyMap<infer Key, infer Item>
                  ? Map<ReadBack<Key>, ReadBack<Item>>
                  : { -readonly [Name in keyof Value]-?: ReadBack<Value[Name]> }

/** `Added` where the option may have that setting. */
type Under<Options, Option extends string, Setting, Added> = Option extends keyof Options
  ? Setting extends Options[Option]
    ? Added
    : never
  : never

/** A duration is a number too. */
type BesideNumber<Options> = Under<Options, 'int64', 'bigint', bigint> | Under<Options, 'temporal', 'string', string>
type BesideString<Options> = Under<Options, 'decimal', 'number', number>

type ConvertedValue<Value, Options> = Value extends number
  ? Value | BesideNumber<Options>
  : Value extends string
    ? Value | BesideString<Options>
    : Value extends Date
      ? Value | Under<Options, 'temporal', 'string', string>
      : Value extends Uint8Array
        ? Value
        : Value extends Map<infer Key, infer Item>
          ? Map<ConvertedValue<Key, Options>, ConvertedValue<Item, Options>>
          : Value extends object
            ? { [Name in keyof Value]: ConvertedValue<Value[Name], Options> }
            : Value

/** A row under conversion options. They widen it, since a row type tells neither int64 from float nor decimal from text. */
export type Converted<Row, Options> = [BesideNumber<Options> | BesideString<Options>] extends [never]
  ? Row
  : { [Name in keyof Row]: ConvertedValue<Row[Name], Options> } & {}
