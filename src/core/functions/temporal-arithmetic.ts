import { NANOSECONDS_PER_DAY, parseDuration } from '../duration.js'
import { fail } from '../errors.js'
import { call, type Expr, literal } from '../expr.js'
import { isInteger, isNumeric, TICKS_PER_SECOND, types } from '../types.js'
import type { Operator } from './arithmetic.js'
import { coerce, unify } from './coerce.js'
import { describe } from './rule.js'
import { finerUnit } from './supertype.js'

/** Tells `'3d'` from `'2025-01-05'` and `'09:30'`. */
const DURATION_START = /^-?\d+[a-z]/

/** Reads a string such as `'90m'` as a duration, in the coarsest unit that holds it. */
function readDuration(expr: Expr, other: Expr): Expr {
  if (expr.kind !== 'literal' || typeof expr.value !== 'string' || !DURATION_START.test(expr.value)) return expr
  const { months, days, nanoseconds } = parseDuration(expr.value)
  const daysVary = other.type.kind === 'datetime' && (other.type.timeZone ?? 'UTC') !== 'UTC'
  if (months !== 0 || (days !== 0 && daysVary)) {
    fail('UNSUPPORTED', `"${expr.value}" has no fixed length beside ${describe(other)}. Use hours or a smaller unit.`)
  }
  const total = BigInt(days) * NANOSECONDS_PER_DAY + nanoseconds
  const unit = total % 1_000_000n === 0n ? 'ms' : total % 1_000n === 0n ? 'us' : 'ns'
  return literal((total * TICKS_PER_SECOND[unit]) / TICKS_PER_SECOND.ns, types.duration(unit))
}

/** Moves a date or datetime by a duration. A date stays a date. */
function shift(fn: 'add' | 'sub', moment: Expr, length: Expr): Expr | undefined {
  const { type } = moment
  if (length.type.kind !== 'duration' || (type.kind !== 'date' && type.kind !== 'datetime')) return undefined
  const unit = type.kind === 'date' ? length.type.unit : finerUnit(type.unit, length.type.unit)
  const result = types.datetime(unit, type.kind === 'date' ? undefined : type.timeZone)
  const shifted = call(fn, [coerce(moment, result), coerce(length, types.duration(unit))], result)
  return type.kind === 'date' ? coerce(shifted, type) : shifted
}

function addOrSubtract(fn: 'add' | 'sub', left: Expr, right: Expr): Expr | undefined {
  const shifted = shift(fn, left, right) ?? (fn === 'add' ? shift(fn, right, left) : undefined)
  if (shifted !== undefined) return shifted
  const args = unify(fn, [left, right])
  const { type } = args[0]!
  if (type.kind === 'duration') return call(fn, args, type)
  if (fn === 'add') return undefined
  if (type.kind !== 'date') return call(fn, args, types.duration('unit' in type ? type.unit : 'ns'))
  const midnights = args.map((arg) => coerce(arg, types.datetime('us')))
  return call(fn, midnights, types.duration('us'))
}

const ticksOf = (expr: Expr): Expr => coerce(expr, types.int64)

function scale(fn: 'mul' | 'floorDiv', length: Expr, factor: Expr): Expr | undefined {
  if (length.type.kind !== 'duration' || !isInteger(factor.type)) return undefined
  return coerce(call(fn, [ticksOf(length), ticksOf(factor)], types.int64), length.type)
}

function divide(length: Expr, divisor: Expr): Expr | undefined {
  if (length.type.kind !== 'duration') return undefined
  const quotient = (...args: Expr[]) =>
    call(
      'div',
      args.map((arg) => coerce(arg, types.float64)),
      types.float64,
    )
  if (isNumeric(divisor.type)) return coerce(ticksOf(quotient(ticksOf(length), divisor)), length.type)
  return divisor.type.kind === 'duration' ? quotient(...unify('div', [length, divisor]).map(ticksOf)) : undefined
}

/** Arithmetic with a temporal value on some side. `undefined` where it has no meaning. */
export function temporalArithmetic(fn: Operator, first: Expr, second: Expr): Expr | undefined {
  const [left, right] = [readDuration(first, second), readDuration(second, first)]
  switch (fn) {
    case 'add':
    case 'sub':
      return addOrSubtract(fn, left, right)
    case 'mul':
      return scale(fn, left, right) ?? scale(fn, right, left)
    case 'div':
      return divide(left, right)
    case 'floorDiv':
      return scale(fn, left, right)
    case 'mod':
      return undefined
  }
}
