import { fail } from '../errors.js'
import { call, type Expr, literal } from '../expr.js'
import { type DataType, formatType, isBytes, isInteger, isNested, isNumeric, isTemporal, sameType } from '../types.js'
import { describe, type One } from './rule.js'

const isNumberLike = (type: DataType): boolean => isNumeric(type) || type.kind === 'boolean'

export function canCast(from: DataType, to: DataType): boolean {
  if (from.kind === 'null' || sameType(from, to)) return true
  if (from.kind === 'list' && to.kind === 'list') return canCast(from.item, to.item)
  if (isNested(from) || isNested(to) || to.kind === 'null') return false
  if (from.kind === 'binary' || to.kind === 'binary') return isBytes(from) && isBytes(to)
  if (from.kind === 'string' || to.kind === 'string') return true
  if (isNumberLike(from)) return isNumberLike(to) || isInteger(from)
  if (!isTemporal(to)) return isInteger(to)
  if (from.kind === 'datetime') return to.kind !== 'duration'
  return from.kind === 'date' ? to.kind === 'datetime' : from.kind === to.kind
}

export const castRules = {
  cast([arg]: One, { type, strict }: { readonly type: DataType; readonly strict: boolean }): Expr {
    if (!canCast(arg.type, type))
      fail('TYPE_MISMATCH', `There is no cast from ${describe(arg)} to ${formatType(type)}.`)
    if (sameType(arg.type, type)) return arg
    return arg.type.kind === 'null' ? literal(null, type) : call('cast', [arg], type, { strict })
  },
}
