import { fail, messageOf } from '../../core/errors.js'
import type { RegexOptions } from '../../core/string-functions.js'
import { checkInteger } from '../arguments.js'
import { type Expr, scalar } from '../expr.js'
import type { InputsOf, KindOf, NameOf, Typed } from '../types/exprs.js'
import type { CallKind, ValueKind } from '../types/kinds.js'

type Text = string | Typed | null
type Count = number | Typed | null
type Pattern = Text | RegExp

/** A result of the JS type `Value`, which is null where an argument is. */
export type FromText<Self, Value, Other = never> = Expr<
  InputsOf<Self | Other>,
  NameOf<Self>,
  CallKind<'become', KindOf<Self | Exclude<Other, RegExp>>, ValueKind<Value>>
>

/** Splits a pattern into its source and its flags, to which matching by code point is added. */
function regexOf(operation: string, pattern: Pattern): [source: Text, options: RegexOptions] {
  const [source, given] = pattern instanceof RegExp ? [pattern.source, pattern.flags] : [pattern, '']
  if (given.includes('y')) fail('INVALID_ARGUMENT', `${operation} takes no sticky pattern. Start it with ^ instead.`)
  const flags = given.replace(/[dgu]/g, '') + (given.includes('v') ? '' : 'u')
  try {
    if (typeof source === 'string') new RegExp(source, flags)
  } catch (error) {
    fail('INVALID_ARGUMENT', `${operation} needs a pattern that is valid with the u flag. ${messageOf(error)}.`, error)
  }
  return [source, { flags }]
}

function checkCount(subject: string, count: Count): Count {
  return typeof count === 'number' ? checkInteger(subject, count, 0) : count
}

/** The functions of a string expression. Positions and lengths count code points. */
export class StringNamespace<out Self extends Typed> {
  readonly #text: Self

  /** @internal */
  constructor(text: Self) {
    this.#text = text
  }

  /** Whether the text holds `part`, taken literally. For a pattern, see `matches`. */
  contains<Part extends Text>(part: Part): FromText<Self, boolean, Part> {
    return scalar('str.contains', [this.#text, part])
  }

  /** Whether the text begins with `prefix`. */
  startsWith<Part extends Text>(prefix: Part): FromText<Self, boolean, Part> {
    return scalar('str.startsWith', [this.#text, prefix])
  }

  /** Whether the text ends with `suffix`. */
  endsWith<Part extends Text>(suffix: Part): FromText<Self, boolean, Part> {
    return scalar('str.endsWith', [this.#text, suffix])
  }

  /** Whether a regular expression matches anywhere in the text. */
  matches<Regex extends Pattern>(pattern: Regex): FromText<Self, boolean, Regex> {
    const [source, options] = regexOf('str.matches', pattern)
    return scalar('str.matches', [this.#text, source], options)
  }

  /** `length` characters, or all the rest, from `offset` on. A negative offset counts from the end. */
  slice<Offset extends Count, Length extends Count = never>(
    offset: Offset,
    length?: Length,
  ): FromText<Self, string, Offset | Exclude<Length, null>> {
    const rest = length === undefined ? [] : [checkCount('The length of str.slice', length)]
    return scalar('str.slice', [this.#text, offset, ...rest])
  }
}
