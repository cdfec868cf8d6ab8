import { call, type Expr } from '../expr.js'
import { type DataType, isFloat, isInteger, isNumeric, isTemporal, MAX_PRECISION, types } from '../types.js'
import { asDecimalLiteral, parseBeside } from './adapt-literal.js'
import { coerce, literalBeside } from './coerce.js'
import { mismatch, type One, type Two, wrongType } from './rule.js'
import { asDecimal, decimalWith, supertype, wholeDigits } from './supertype.js'
import { temporalArithmetic } from './temporal-arithmetic.js'

export type Operator = 'add' | 'sub' | 'mul' | 'div' | 'floorDiv' | 'mod'

/** Booleans count as 0 and 1, and a column of nothing but nulls as integers. */
export function asNumber(operation: string, expr: Expr): Expr {
  if (expr.type.kind === 'boolean' || expr.type.kind === 'null') return coerce(expr, types.int64)
  return isNumeric(expr.type) ? expr : wrongType(operation, 'a number', expr)
}

/** Integers are computed in 64 bits. */
const widened = (type: DataType): DataType => (isInteger(type) && type.kind !== 'uint64' ? types.int64 : type)

function operandBeside(expr: Expr, other: Expr): Expr {
  if (expr.type.kind === 'null' && isNumeric(other.type)) return coerce(expr, other.type)
  if (expr.kind !== 'literal') return expr
  const parsed = parseBeside(expr, other)
  if (!isNumeric(parsed.type) || parsed.value === null) return parsed
  // With its own scale, so that a product gains no more digits than it needs.
  if (other.type.kind === 'decimal') return asDecimalLiteral(parsed) ?? parsed
  const givesWay = other.kind !== 'literal' && (isFloat(other.type) || isInteger(parsed.type))
  return givesWay ? literalBeside(parsed, other) : parsed
}

function decimalArithmetic(fn: Exclude<Operator, 'div'>, left: Expr, right: Expr): Expr {
  const [a, b] = [asDecimal(left.type), asDecimal(right.type)]
  if (fn === 'mul') {
    if (a.scale + b.scale > MAX_PRECISION) return inType(fn, left, right, types.float64)
    return call(
      fn,
      [coerce(left, a), coerce(right, b)],
      decimalWith(wholeDigits(a) + wholeDigits(b), a.scale + b.scale),
    )
  }
  const scale = Math.max(a.scale, b.scale)
  const whole = Math.max(wholeDigits(a), wholeDigits(b))
  if (fn === 'mod') return inType(fn, left, right, decimalWith(whole, scale))
  if (fn === 'floorDiv') return inType(fn, left, right, decimalWith(whole + b.scale + 1, scale))
  const args = [coerce(left, decimalWith(wholeDigits(a), scale)), coerce(right, decimalWith(wholeDigits(b), scale))]
  return call(fn, args, decimalWith(whole + 1, scale))
}

function inType(fn: Operator, left: Expr, right: Expr, type: DataType): Expr {
  return call(fn, [coerce(left, type), coerce(right, type)], type)
}

function numericArithmetic(fn: Operator, first: Expr, second: Expr): Expr {
  const left = asNumber(fn, operandBeside(first, second))
  const right = asNumber(fn, operandBeside(second, first))
  const type = supertype(left.type, right.type)!
  if (fn === 'div') return inType(fn, left, right, isFloat(type) ? type : types.float64)
  return type.kind === 'decimal' ? decimalArithmetic(fn, left, right) : inType(fn, left, right, widened(type))
}

const operating =
  (fn: Operator) =>
  ([left, right]: Two): Expr =>
    isTemporal(left.type) || isTemporal(right.type)
      ? (temporalArithmetic(fn, left, right) ?? mismatch(fn, left, right))
      : numericArithmetic(fn, left, right)

export const arithmeticRules = {
  add: operating('add'),
  sub: operating('sub'),
  mul: operating('mul'),
  div: operating('div'),
  floorDiv: operating('floorDiv'),
  mod: operating('mod'),
  abs([arg]: One): Expr {
    if (arg.type.kind === 'duration') return coerce(call('abs', [coerce(arg, types.int64)], types.int64), arg.type)
    const number = asNumber('abs', arg)
    const type = widened(number.type)
    return call('abs', [coerce(number, type)], type)
  },
  round([arg]: One, { decimals }: { readonly decimals: number }): Expr {
    const number = asNumber('round', arg)
    const { type } = number
    const alreadyRound = isInteger(type) || (type.kind === 'decimal' && type.scale <= decimals)
    if (alreadyRound) return number
    // Rounding 9.99 carries into another digit.
    const roomy = type.kind === 'decimal' ? decimalWith(wholeDigits(type) + 1, type.scale) : type
    return call('round', [coerce(number, roomy)], roomy, { decimals })
  },
}
