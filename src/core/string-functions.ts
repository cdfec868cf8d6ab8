/** The pattern is JavaScript's. `flags` holds `u` or `v`, and any of `i`, `m` and `s`. */
export interface RegexOptions {
  readonly flags: string
}

/** In place of flags, says that the pattern and any replacement stand for themselves. */
export const LITERAL = 'literal'

/** Unicode's white space. */
export const WHITE_SPACE =
  '\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000'

/** The functions of text with their options. The first argument is a string, and positions count code points. */
export interface StringFunctions {
  'str.contains': undefined
  'str.startsWith': undefined
  'str.endsWith': undefined
  'str.matches': RegexOptions
  /** Takes an int64 offset, which counts from the end if negative, and perhaps a uint64 length. */
  'str.slice': undefined
  /** Null where the group takes no part in the first match. */
  'str.extract': RegexOptions & { readonly group: number | string }
  'str.extractAll': RegexOptions
  // These three also take `LITERAL`.
  'str.countMatches': RegexOptions
  /** Null where there is no match. */
  'str.find': RegexOptions
  'str.replace': RegexOptions & { readonly all: boolean }
  'str.split': undefined
  'str.toLowercase': undefined
  'str.toUppercase': undefined
  /** Strips the characters of the second argument or, without one, Unicode's white space. */
  'str.stripChars': { readonly side: 'start' | 'end' | 'both' }
  'str.stripPrefix': undefined
  'str.stripSuffix': undefined
  'str.lenChars': undefined
  'str.lenBytes': undefined
  /** Takes a uint64 length. `fill` is one character. */
  'str.pad': { readonly side: 'start' | 'end' | 'afterSign'; readonly fill: string }
  /** For bases other than 10, which is a cast. */
  'str.toInteger': { readonly base: number; readonly strict: boolean }
  /** Null where the text is no JSON or the path finds nothing. */
  'str.jsonPathMatch': undefined
  /** All arguments are strings. With `ignoreNulls` it is never null. */
  concatStr: { readonly separator: string; readonly ignoreNulls: boolean }
}
