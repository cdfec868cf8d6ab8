import { exprOf } from '../expr.js'
import { type RollingOptions, rollingBy } from '../expr-options.js'
import { windowSyntax } from '../syntax.js'
import type { Applied, AsColumn, Giving, Typed } from '../types/exprs.js'
import { AggregateMethods } from './aggregates.js'

type Key = string | Typed

/** The methods of an expression that look at the rows around each row. */
export abstract class WindowMethods<Inputs extends string, Name extends string, Kind> extends AggregateMethods<
  Inputs,
  Name,
  Kind
> {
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
}
