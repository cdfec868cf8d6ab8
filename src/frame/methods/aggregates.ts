import { exprOf } from '../expr.js'
import { aggregateSyntax } from '../syntax.js'
import type { Applied, Giving } from '../types/exprs.js'
import { ArithmeticMethods } from './arithmetic.js'

/** The methods of an expression that give one value for many rows. */
export abstract class AggregateMethods<Inputs extends string, Name extends string, Kind> extends ArithmeticMethods<
  Inputs,
  Name,
  Kind
> {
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
}
