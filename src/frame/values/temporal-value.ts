import { formatScalar } from '../../core/scalar-text.js'
import type { DatetimeType, PlainType } from '../../core/types.js'

type TemporalType = PlainType<'date'> | DatetimeType

/** A date or datetime with all of its digits. Make one with `date()` or `datetime()`. */
export class TemporalValue<Type extends TemporalType = TemporalType> {
  constructor(
    /** The type that a column of such values has. */
    readonly type: Type,
    /** Days since 1970 for a date, and the type's units since 1970 for a datetime. */
    readonly value: bigint,
  ) {
    Object.freeze(this)
  }

  /** ISO 8601 text. */
  toString(): string {
    return formatScalar(this.value, this.type)
  }

  /** ISO 8601 text. */
  toJSON(): string {
    return this.toString()
  }
}
