import type { Expr } from '../expr.js'
import { arithmeticRules } from './arithmetic.js'
import { castRules } from './cast.js'
import { comparisonRules } from './comparison.js'
import { listRules } from './lists.js'
import { logicRules } from './logic.js'
import { mathRules } from './maths.js'
import { stringRules } from './strings.js'
import { structRules } from './structs.js'
import { temporalRules } from './temporal.js'
import { temporalFormatRules } from './temporal-formats.js'
import { changeRules } from './windows.js'

/**
 * The type rule of each row-by-row function, by the name that users call. A rule checks its arguments and gives calls
 * that meet the conditions of `ScalarFunctions`. A new family of functions is one file and one line here.
 */
export const scalarRules = {
  ...comparisonRules,
  ...logicRules,
  ...arithmeticRules,
  ...castRules,
  ...listRules,
  ...mathRules,
  ...structRules,
  ...changeRules,
  ...temporalRules,
  ...temporalFormatRules,
  ...stringRules,
} satisfies Record<string, (args: never, options: never) => Expr>

export type ScalarName = keyof typeof scalarRules
export type ScalarOptions<Name extends ScalarName> = Parameters<(typeof scalarRules)[Name]>[1]
