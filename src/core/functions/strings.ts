import { call, type Expr, literal } from '../expr.js'
import type { RegexOptions } from '../string-functions.js'
import { type DataType, isInteger, types } from '../types.js'
import { coerce } from './coerce.js'
import { type Two, wrongType } from './rule.js'

const LONGEST = literal(2n ** 31n, types.uint64)

export function asText(operation: string, expr: Expr): Expr {
  const { kind } = expr.type
  return kind === 'string' || kind === 'null' ? coerce(expr, types.string) : wrongType(operation, 'a string', expr)
}

function asCount(operation: string, expr: Expr, type: DataType): Expr {
  return isInteger(expr.type) || expr.type.kind === 'null'
    ? coerce(expr, type)
    : wrongType(operation, 'an integer', expr)
}

const texts = (operation: string, args: readonly Expr[]): Expr[] => args.map((arg) => asText(operation, arg))

export const stringRules = {
  'str.contains': (args: Two): Expr => call('str.contains', texts('str.contains', args), types.boolean),
  'str.startsWith': (args: Two): Expr => call('str.startsWith', texts('str.startsWith', args), types.boolean),
  'str.endsWith': (args: Two): Expr => call('str.endsWith', texts('str.endsWith', args), types.boolean),
  'str.matches': (args: Two, options: RegexOptions): Expr =>
    call('str.matches', texts('str.matches', args), types.boolean, options),
  'str.slice'([text, offset, length]: readonly [Expr, Expr, Expr?]): Expr {
    const args = [asText('str.slice', text), asCount('str.slice', offset, types.int64)]
    if (length !== undefined && length.type.kind !== 'null') {
      const count = asCount('str.slice', length, types.uint64)
      args.push(count.kind === 'literal' ? count : call('coalesce', [count, LONGEST], types.uint64))
    }
    return call('str.slice', args, types.string)
  },
}
