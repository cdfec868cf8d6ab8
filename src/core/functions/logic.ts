import { fail } from '../errors.js'
import { allOf, anyOf, call, type Expr } from '../expr.js'
import { types } from '../types.js'
import { asCondition, unify } from './coerce.js'
import type { One } from './rule.js'

function coalesce(operation: string, args: readonly Expr[]): Expr {
  const values = unify(operation, args)
  return values.length === 1 ? values[0]! : call('coalesce', values, values[0]!.type)
}

export const logicRules = {
  and: (args: readonly Expr[]): Expr => allOf(args.map((arg) => asCondition('and', arg))),
  or: (args: readonly Expr[]): Expr => anyOf(args.map((arg) => asCondition('or', arg))),
  not: ([arg]: One): Expr => call('not', [asCondition('not', arg)], types.boolean),
  isNull: (args: One): Expr => call('isNull', args, types.boolean),
  isNotNull: (args: One): Expr => call('isNotNull', args, types.boolean),
  coalesce: (args: readonly Expr[]): Expr => coalesce('coalesce', args),
  fillNull: (args: readonly Expr[]): Expr => coalesce('fillNull', args),
  /** An aggregate takes over the filters in its argument, so one that gets here has none around it. */
  filter: (): Expr =>
    fail(
      'INVALID_ARGUMENT',
      "An expression's filter() must be followed by an aggregate, as in col('x').filter(condition).sum(). " +
        "To drop rows, use the frame's filter().",
    ),
  when(args: readonly Expr[]): Expr {
    const isValue = (index: number) => index % 2 === 1 || index === args.length - 1
    const values = unify(
      'when',
      args.filter((_, i) => isValue(i)),
    )
    const coerced = args.map((arg, i) => (isValue(i) ? values[i >> 1]! : asCondition('when', arg)))
    return call('when', coerced, values[0]!.type)
  },
}
