import { inspect } from 'node:util'
import type { Expr as BoundExpr } from '../core/expr.js'
import type { Closed } from '../core/functions/comparison.js'
import type { ScalarName, ScalarOptions } from '../core/functions/scalars.js'
import type { DataType } from '../core/types.js'
import { checkBoolean, checkChoice, checkInteger, checkOptions, checkString, checkType } from './arguments.js'
import { candidatesOf, type OverOptions, over, type RollingOptions, rollingBy } from './expr-options.js'
import { operand } from './operands.js'
import { aggregateSyntax, aliasSyntax, boundSyntax, type Syntax, scalarSyntax, windowSyntax } from './syntax.js'
import { formatSyntax } from './syntax-text.js'
import type { Applied, AsColumn, Facts, Giving, InputsOf, ItemsOf, OneOrMany, Operand, Typed } from './types/exprs.js'
import type { ValueKind } from './types/kinds.js'
import type { LiteralValue, ValueOfType } from './types/values.js'

/** An expression that fits whatever a signature says of it. */
type Fitting = Expr<never, never, never>
type Key = string | Typed

export const exprOf = (syntax: Syntax): Fitting => new Expr(syntax)

export function scalar<Fn extends ScalarName>(fn: Fn, args: readonly unknown[], options?: ScalarOptions<Fn>): Fitting {
  return exprOf(scalarSyntax(fn, args.map(operand), options))
}

/** Hands an expression of the engine to the user. */
export const publicExpr = (bound: BoundExpr): Expr => exprOf(boundSyntax(bound))

/**
 * A computation over the columns of a frame, made with `col`, `lit` and the like. Its type arguments are the columns
 * that it reads, the name that it gives and the kind of its result.
 */
export class Expr<out Inputs extends string = string, out Name extends string = string, out Kind = unknown> {
  /** For the compiler only. */
  declare readonly '~facts': Facts<Inputs, Name, Kind>

  /** @internal */
  constructor(readonly syntax: Syntax) {}

  /** Equal to. Comparisons go by exact value, and give null where a side is null. */
  eq<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('eq', [this, other])
  }

  /** Not equal to. */
  neq<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('neq', [this, other])
  }

  /** Greater than. */
  gt<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('gt', [this, other])
  }

  /** Greater than or equal to. */
  gte<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('gte', [this, other])
  }

  /** Less than. */
  lt<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('lt', [this, other])
  }

  /** Less than or equal to. */
  lte<Other extends Operand>(other: Other): Applied<this, 'test', Other> {
    return scalar('lte', [this, other])
  }

  /** Within two bounds, both included unless `closed` says otherwise. */
  isBetween<Low extends Operand, High extends Operand>(
    low: Low,
    high: High,
    options: { readonly closed?: Closed } = {},
  ): Applied<this, 'test', Low | High> {
    const { closed = 'both' } = checkOptions('isBetween', options, ['closed'])
    checkChoice('"closed" of isBetween', closed, ['both', 'left', 'right', 'none'])
    return scalar('isBetween', [this, low, high], { closed })
  }

  /** Equal to one of the values. A null among them is ignored, and null itself gives null. */
  isIn(values: Iterable<LiteralValue> & object): Applied<this, 'test'> {
    return scalar('isIn', [this], { candidates: candidatesOf(values) })
  }

  /** Whether the value is null. */
  isNull(): Giving<this, boolean> {
    return scalar('isNull', [this])
  }

  /** Whether the value is not null. */
  isNotNull(): Giving<this, boolean> {
    return scalar('isNotNull', [this])
  }

  /** True where all are. A later condition cannot fail on a row that an earlier one rules out. */
  and<Others extends readonly Operand[]>(...others: Others): Applied<this, 'test', Others[number]> {
    return scalar('and', [this, ...others])
  }

  /** True where any is. */
  or<Others extends readonly Operand[]>(...others: Others): Applied<this, 'test', Others[number]> {
    return scalar('or', [this, ...others])
  }

  /** The opposite. Null stays null. */
  not(): Applied<this, 'test'> {
    return scalar('not', [this])
  }

  /** The sum. Integers and decimals are exact, and overflow is an error. A date or datetime takes a duration. */
  add<Other extends Operand>(other: Other): Applied<this, 'add', Other> {
    return scalar('add', [this, other])
  }

  /** The difference. Two dates or datetimes give a duration. */
  sub<Other extends Operand>(other: Other): Applied<this, 'sub', Other> {
    return scalar('sub', [this, other])
  }

  /** The product. */
  mul<Other extends Operand>(other: Other): Applied<this, 'mul', Other> {
    return scalar('mul', [this, other])
  }

  /** The quotient, as a float. */
  div<Other extends Operand>(other: Other): Applied<this, 'div', Other> {
    return scalar('div', [this, other])
  }

  /** The quotient, rounded toward negative infinity. Null for an integer divisor of zero. */
  floorDiv<Other extends Operand>(other: Other): Applied<this, 'wholeDiv', Other> {
    return scalar('floorDiv', [this, other])
  }

  /** The remainder of `floorDiv`, which has the sign of the divisor. */
  mod<Other extends Operand>(other: Other): Applied<this, 'wholeDiv', Other> {
    return scalar('mod', [this, other])
  }

  /** The absolute value. */
  abs(): Applied<this, 'numeric'> {
    return scalar('abs', [this])
  }

  /** Rounds to so many digits after the point, half to even. */
  round(decimals = 0): Applied<this, 'numeric'> {
    return scalar('round', [this], { decimals: checkInteger('The digits of round', decimals, 0) })
  }

  /** Replaces nulls. */
  fillNull<Other extends Operand>(value: Other): Applied<this, 'fill', Other> {
    return scalar('fillNull', [this, value])
  }

  /** Converts to a type. A value that does not fit is an error or, with `strict: false`, null. */
  cast<Type extends DataType, Strict extends boolean = true>(
    type: Type,
    options: { readonly strict?: Strict } = {},
  ): Applied<
    this,
    'become',
    Typed<never, string, ValueKind<ValueOfType<Type> | (false extends Strict ? null : never)>>
  > {
    const { strict = true } = checkOptions('cast', options, ['strict'])
    return scalar('cast', [this], {
      type: checkType('The target of cast', type),
      strict: checkBoolean('"strict" of cast', strict),
    })
  }

  /** Names the result. Without it, a result is named after its leftmost column. */
  alias<NewName extends string>(name: NewName): Expr<Inputs, NewName, Kind> {
    return exprOf(aliasSyntax(this.syntax, checkString('An alias', name)))
  }

  /** The sum of the values, or 0 where there are none. Like all aggregates, it skips nulls. */
  sum(): Applied<this, 'sum'> {
    return exprOf(aggregateSyntax('sum', [this.syntax]))
  }

  /** The mean of the values. */
  mean(): Applied<this, 'mean'> {
    return exprOf(aggregateSyntax('mean', [this.syntax]))
  }

  /** The least value. */
  min(): Applied<this, 'pick'> {
    return exprOf(aggregateSyntax('min', [this.syntax]))
  }

  /** The greatest value. NaN is above every number. */
  max(): Applied<this, 'pick'> {
    return exprOf(aggregateSyntax('max', [this.syntax]))
  }

  /** The number of values that are not null. */
  count(): Giving<this, number> {
    return exprOf(aggregateSyntax('count', [this.syntax]))
  }

  /** The first row's value, null or not. Any row's, where the rows have no order. */
  first(): Applied<this, 'pick'> {
    return exprOf(aggregateSyntax('first', [this.syntax]))
  }

  /** The last row's value, null or not. Any row's, where the rows have no order. */
  last(): Applied<this, 'pick'> {
    return exprOf(aggregateSyntax('last', [this.syntax]))
  }

  /** The running sum, null on a null row. The rows need an order. */
  cumSum(): Applied<this, 'numeric'> {
    return exprOf(windowSyntax('cumSum', [this.syntax]))
  }

  /** The mean over the rows whose time is within `window` (such as `'7d'`) before this row's, or equal to it. */
  rollingMeanBy<Time extends Key>(
    time: Time,
    window: string,
    options: RollingOptions = {},
  ): Giving<this, number | null, AsColumn<Time>> {
    return exprOf(rollingBy('rollingMeanBy', this.syntax, time, window, options))
  }

  /** Computes aggregates and windows within each group of rows with equal keys, and gives every row its value. */
  over<const Keys extends OneOrMany<Key>, const Order extends OneOrMany<Key> = never>(
    keys: Keys,
    options: OverOptions<Order> = {},
  ): Expr<Inputs | InputsOf<AsColumn<ItemsOf<Keys | Order>>>, Name, Kind> {
    return exprOf(over(this.syntax, keys, options))
  }

  /** The expression as text, such as `a > 1`. */
  toString(): string {
    return formatSyntax(this.syntax)
  }

  [inspect.custom](): string {
    return this.toString()
  }
}
