import type { Expr, WindowFunctions, WindowName } from '../expr.js'
import { types } from '../types.js'
import { type Signature, summing } from './aggregates.js'
import { asNumber } from './arithmetic.js'
import { type One, type Two, wrongType } from './rule.js'

export function asTimeAxis<Time extends Expr>(operation: string, time: Time): Time {
  const { kind } = time.type
  return kind === 'date' || kind === 'datetime' ? time : wrongType(operation, 'a date or datetime', time)
}

export const windowRules = {
  cumSum: ([arg]: One): Signature => ({ ...summing('cumSum', arg), order: 'required' }),
  rollingMeanBy: ([arg, time]: Two): Signature => ({
    args: [asNumber('rollingMeanBy', arg), asTimeAxis('rollingMeanBy', time)],
    type: types.float64,
  }),
} satisfies { [Name in WindowName]: (args: never, options: WindowFunctions[Name]) => Signature }
