import type { Literal } from '../core/expr.js'
import { checkInteger, checkOptions, checkSpan, invalid } from './arguments.js'
import { type Directions, keysOf, sortKeysOf } from './operands.js'
import { overSyntax, type Syntax, windowSyntax } from './syntax.js'
import { toLiteral } from './values/literals.js'

/** The options of `over`. */
export interface OverOptions<Order> extends Directions {
  /** The order of the rows within each group. The frame's own order stays as it is. */
  readonly orderBy?: Order | undefined
}

/** The options of a rolling window. */
export interface RollingOptions {
  /** A window with fewer values gives null. By default 1. */
  readonly minSamples?: number | undefined
}

export function candidatesOf(values: Iterable<unknown>): Literal[] {
  const isList = typeof values === 'object' && values !== null && Symbol.iterator in values
  return isList
    ? Array.from(values, (value) => toLiteral(value))
    : invalid('The list of isIn', 'an array or set', values)
}

export function over(arg: Syntax, keys: unknown, options: OverOptions<unknown>): Syntax {
  const { orderBy = [] } = checkOptions('over', options, ['orderBy', 'descending', 'nullsLast'])
  return overSyntax(arg, keysOf('over', keys), sortKeysOf('over', orderBy, options))
}

export function rollingBy(
  fn: 'rollingMeanBy',
  arg: Syntax,
  time: unknown,
  span: string,
  options: RollingOptions,
): Syntax {
  const { minSamples = 1 } = checkOptions(fn, options, ['minSamples'])
  const window = checkSpan(`The window of ${fn}`, span)
  if (!window.months && !window.days && !window.nanoseconds) invalid(`The window of ${fn}`, 'longer than zero', span)
  checkInteger(`"minSamples" of ${fn}`, minSamples, 0)
  return windowSyntax(fn, [arg, ...keysOf(fn, [time])], { window, minSamples })
}
