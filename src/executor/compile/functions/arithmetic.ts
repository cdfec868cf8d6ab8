import type { Call } from '../../../core/expr.js'
import { type DataType, isFloat, scaleOf } from '../../../core/types.js'
import type { KernelLowering, Lowerings } from '../lowering.js'
import * as floats from '../simd/floats.js'
import * as integers from '../simd/integers.js'
import { not, selectVectors } from '../simd/masks.js'
import type { Step } from '../simd/step.js'
import { fitIntegers, type Value } from '../simd/values.js'

export function timesConstant(step: Step, value: integers.Integers, factor: bigint): integers.Integers {
  return factor === 1n ? value : integers.multiply(step, value, integers.constant(step, factor))
}

type Exact = (step: Step, a: integers.Integers, b: integers.Integers) => integers.Checked

const operator =
  (exact: Exact) =>
  ({ fn, type }: Call): KernelLowering => ({
    kernel: (step, a, b) => (isFloat(type) ? floats.apply(step, fn, a, b) : fitIntegers(step, exact(step, a, b), type)),
  })

const floorOfRatio = (step: Step, a: Value, b: Value) => floats.apply(step, 'floor', floats.apply(step, 'div', a, b))

function division(type: DataType, pick: (step: Step, result: integers.Division) => integers.Integers): KernelLowering {
  return {
    kernel: (step, a, b) => ({
      ...fitIntegers(step, pick(step, integers.floorDivide(step, a, b)), type),
      valid: not(step, integers.isZero(step, b)),
    }),
  }
}

/** From here on every float64 is a whole number. */
const WHOLE_FLOATS = 2 ** 52
const MAX_FLOAT_EXPONENT = 308

function roundFloats(step: Step, value: Value, decimals: number): floats.Floats {
  if (decimals === 0) return floats.apply(step, 'nearest', value)
  const wide = floats.toFloat64(step, value)
  const factor = floats.constant(step, floats.powerOfTen(Math.min(Math.abs(decimals), MAX_FLOAT_EXPONENT)))
  const scaled = floats.apply(step, decimals > 0 ? 'mul' : 'div', wide, factor)
  const rounded = floats.apply(step, decimals > 0 ? 'div' : 'mul', floats.apply(step, 'nearest', scaled), factor)
  const hasFraction = floats.test(step, 'lt', floats.apply(step, 'abs', scaled), floats.constant(step, WHOLE_FLOATS))
  const result = { vectors: selectVectors(step, hasFraction, rounded.vectors, wide.vectors) }
  return value.type.kind === 'float32' ? floats.toFloat32(step, result) : result
}

function roundIntegers(step: Step, value: Value, type: DataType, digits: number): Partial<Value> {
  if (digits <= 0) return { vectors: value.vectors, range: value.range }
  if (digits > 38) return { ...integers.constant(step, 0n), range: [0n, 1n] }
  const unit = 10n ** BigInt(digits)
  return fitIntegers(step, timesConstant(step, integers.roundDivide(step, value, unit), unit), type)
}

export const arithmetic: Lowerings<'add' | 'sub' | 'mul' | 'div' | 'floorDiv' | 'mod' | 'abs' | 'round'> = {
  add: operator(integers.add),
  sub: operator(integers.subtract),
  mul: operator(integers.multiply),
  div: () => ({ kernel: (step, a, b) => floats.apply(step, 'div', a, b) }),
  floorDiv: ({ type }) =>
    isFloat(type)
      ? { kernel: floorOfRatio }
      : division(type, (step, { quotient }) => timesConstant(step, quotient, 10n ** BigInt(scaleOf(type)))),
  mod: ({ type }) =>
    isFloat(type)
      ? { kernel: (step, a, b) => floats.apply(step, 'sub', a, floats.apply(step, 'mul', b, floorOfRatio(step, a, b))) }
      : division(type, (_, { remainder }) => remainder),
  abs: ({ type }) => ({
    kernel: (step, value) =>
      isFloat(type) ? floats.apply(step, 'abs', value) : fitIntegers(step, integers.absolute(step, value), type),
  }),
  round: ({ type, options: { decimals } }) => ({
    kernel: (step, value) =>
      isFloat(type) ? roundFloats(step, value, decimals) : roundIntegers(step, value, type, scaleOf(type) - decimals),
  }),
}
