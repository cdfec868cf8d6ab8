import { fail } from '../../core/errors.js'

/** How values that JavaScript has no exact type for are handed out. */
export interface ValueOptions {
  /** 64-bit integers. As `'number'`, the default, a value beyond 2^53 is an error. */
  readonly int64?: 'number' | 'bigint' | undefined
  /** Decimals: an exact `'string'` by default, or the nearest `'number'`. */
  readonly decimal?: 'string' | 'number' | undefined
  /**
   * By default (`'date'`), dates and datetimes are a `Date`, whose UTC fields hold the value down to milliseconds, and
   * durations are a number of milliseconds. With `'string'` they are ISO 8601 text with every digit, as times always are.
   */
  readonly temporal?: 'date' | 'string' | undefined
}

const CHOICES: Readonly<Record<keyof ValueOptions, readonly string[]>> = {
  int64: ['number', 'bigint'],
  decimal: ['string', 'number'],
  temporal: ['date', 'string'],
}

export function checkValueOptions(options: ValueOptions): void {
  for (const [option, choices] of Object.entries(CHOICES)) {
    const choice = options[option as keyof ValueOptions]
    if (choice === undefined || choices.includes(choice)) continue
    fail('INVALID_ARGUMENT', `The option ${option} cannot be "${String(choice)}". Use '${choices.join("' or '")}'.`)
  }
}
