import { allOf, anyOf, call, type Expr, literal, type MathName } from '../expr.js'
import { isFloat, isInteger, types } from '../types.js'
import { arithmeticRules, asNumber } from './arithmetic.js'
import { asCondition, coerce, unify } from './coerce.js'
import { compare } from './comparison.js'
import { logicRules } from './logic.js'
import type { One, Two } from './rule.js'

const whole = (value: number): Expr => literal(BigInt(value), types.int64)
const float = (value: number): Expr => literal(value, types.float64)
const isNull = (arg: Expr): Expr => logicRules.isNull([arg])

export const asFloat64 = (operation: string, arg: Expr): Expr => coerce(asNumber(operation, arg), types.float64)

/** Computes in float64. A float32 stays one, and is infinite where it is too large. */
function inFloats(operation: string, arg: Expr, compute: (value: Expr) => Expr): Expr {
  const result = compute(asFloat64(operation, arg))
  if (arg.type.kind !== 'float32') return result
  const narrowed = call('cast', [result], arg.type, { strict: false })
  return call('coalesce', [narrowed, coerce(arithmeticRules.mul([result, float(Infinity)]), arg.type)], arg.type)
}

const math = (fn: MathName, value: Expr): Expr => call('math', [value], types.float64, { fn })

const applying =
  (fn: MathName, operation: string = fn) =>
  ([arg]: One): Expr =>
    inFloats(operation, arg, (value) => math(fn, value))

const rounding =
  (fn: 'floor' | 'ceil') =>
  ([arg]: One): Expr => {
    const number = asNumber(fn, arg)
    if (isFloat(number.type)) return call(fn, [number], number.type)
    if (isInteger(number.type)) return number
    return arithmeticRules.sub([number, arithmeticRules.mod([number, whole(fn === 'floor' ? 1 : -1)])])
  }

function byMultiplying(base: Expr, exponent: bigint): Expr {
  if (exponent === 0n) return arithmeticRules.add([arithmeticRules.mul([base, whole(0)]), whole(1)])
  if (exponent === 1n) return base
  const root = byMultiplying(base, exponent / 2n)
  const square = arithmeticRules.mul([root, root])
  return exponent % 2n === 0n ? square : arithmeticRules.mul([square, base])
}

function pow([arg, exponent]: Two): Expr {
  const base = asNumber('pow', arg)
  const fixed = exponent.kind === 'literal' && isInteger(exponent.type) ? exponent.value : null
  if (typeof fixed === 'bigint' && fixed >= 0n && isInteger(base.type)) return byMultiplying(base, fixed)
  return inFloats('pow', base, (value) =>
    fixed === 2n ? byMultiplying(value, fixed) : call('pow', [value, asFloat64('pow', exponent)], types.float64),
  )
}

const isNan = (operation: string, arg: Expr): Expr => compare('eq', asFloat64(operation, arg), float(Number.NaN))
const size = (operation: string, arg: Expr): Expr => arithmeticRules.abs([asFloat64(operation, arg)])

const eqMissing = ([a, b]: Two): Expr => logicRules.coalesce([compare('eq', a, b), allOf([isNull(a), isNull(b)])])

/** Combines halves, so that the depth grows slowly with the number of arguments. */
function pairUp(args: readonly Expr[], combine: (a: Expr, b: Expr) => Expr): Expr {
  const half = args.length >> 1
  return half === 0 ? args[0]! : combine(pairUp(args.slice(0, half), combine), pairUp(args.slice(half), combine))
}

const extreme =
  (operation: string, beats: 'lt' | 'gt') =>
  (args: readonly Expr[]): Expr =>
    pairUp(unify(operation, args), (a, b) => logicRules.when([anyOf([isNull(a), compare(beats, b, a)]), b, a]))

export const mathRules = {
  pow,
  neg([arg]: One): Expr {
    const value = arg.type.kind === 'duration' ? arg : asNumber('neg', arg)
    if (value.type.kind === 'decimal') return call('sub', [literal(0n, value.type), value], value.type)
    return arithmeticRules.mul([value, whole(-1)])
  },
  sign([arg]: One): Expr {
    const value = asNumber('sign', arg)
    const unsigned = isFloat(value.type) ? [isNan('sign', value), value] : []
    const negative = value.type.kind.startsWith('uint') ? [] : [compare('lt', value, whole(0)), whole(-1)]
    return logicRules.when([...unsigned, ...negative, compare('gt', value, whole(0)), whole(1), value])
  },
  floor: rounding('floor'),
  ceil: rounding('ceil'),
  sqrt([arg]: One): Expr {
    const value = isFloat(arg.type) ? arg : asFloat64('sqrt', arg)
    return call('sqrt', [value], value.type)
  },
  cbrt: applying('cbrt'),
  exp: applying('exp'),
  log: ([arg]: One, { base }: { readonly base: number }): Expr =>
    inFloats('log', arg, (value) => {
      if (base === 2 || base === 10) return math(`log${base}`, value)
      return arithmeticRules.div([math('log', value), float(Math.log(base))])
    }),
  log1p: applying('log1p'),
  sin: applying('sin'),
  cos: applying('cos'),
  tan: applying('tan'),
  arcsin: applying('asin', 'arcsin'),
  arccos: applying('acos', 'arccos'),
  arctan: applying('atan', 'arctan'),
  sinh: applying('sinh'),
  cosh: applying('cosh'),
  tanh: applying('tanh'),
  arctan2: ([y, x]: Two): Expr => call('atan2', [asFloat64('arctan2', y), asFloat64('arctan2', x)], types.float64),
  clip([value, low, high]: readonly [Expr, Expr, Expr]): Expr {
    const kept = isFloat(value.type) ? [isNan('clip', value), value] : []
    return logicRules.when([...kept, compare('lt', value, low), low, compare('gt', value, high), high, value])
  },
  isNan: ([arg]: One): Expr => isNan('isNan', arg),
  isFinite: ([arg]: One): Expr => compare('lt', size('isFinite', arg), float(Infinity)),
  isInfinite: ([arg]: One): Expr => compare('eq', size('isInfinite', arg), float(Infinity)),
  fillNan: ([arg, value]: Two): Expr =>
    isFloat(arg.type) ? logicRules.when([isNan('fillNan', arg), value, arg]) : asNumber('fillNan', arg),
  xor: ([a, b]: Two): Expr => compare('neq', asCondition('xor', a), asCondition('xor', b)),
  eqMissing,
  neqMissing: (args: Two): Expr => logicRules.not([eqMissing(args)]),
  minHorizontal: extreme('minHorizontal', 'lt'),
  maxHorizontal: extreme('maxHorizontal', 'gt'),
  sumHorizontal: (args: readonly Expr[]): Expr =>
    pairUp(
      args.map((arg) => logicRules.coalesce([asNumber('sumHorizontal', arg), whole(0)])),
      (a, b) => arithmeticRules.add([a, b]),
    ),
}
