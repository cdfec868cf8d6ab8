/** The pattern is JavaScript's. `flags` holds `u` or `v`, and any of `i`, `m` and `s`. */
export interface RegexOptions {
  readonly flags: string
}

/** The functions of text with their options. The first argument is a string, and positions count code points. */
export interface StringFunctions {
  'str.contains': undefined
  'str.startsWith': undefined
  'str.endsWith': undefined
  'str.matches': RegexOptions
  /** Takes an int64 offset, which counts from the end if negative, and perhaps a uint64 length. */
  'str.slice': undefined
}
