import { compareScalars } from '../../../core/scalar.js'
import { ALL, and, type Mask, maskOf, NONE, not, or, selectVectors, vectorsOf } from './masks.js'
import { type Code, i32, LANES, repeat, type Step } from './step.js'

export type Range = readonly [bigint, bigint]

/**
 * Eight signed integers: two vectors of 32-bit lanes, four of 64-bit lanes, or those and four more of high limbs.
 * Arithmetic is exact. It picks its width from the ranges, and checks only where they leave a doubt.
 */
export interface Integers {
  readonly vectors: readonly Code[]
  /** Holds on rows that are neither null nor failed. */
  readonly range: Range
}

/** A result that is wrong on the rows of `overflow`, which need more than 128 bits. */
export interface Checked extends Integers {
  readonly overflow: Mask
}

const signedRange = (bits: bigint): Range => [-(1n << (bits - 1n)), (1n << (bits - 1n)) - 1n]
export const INT32 = signedRange(32n)
export const INT64 = signedRange(64n)
const INT128 = signedRange(128n)

const least = (...values: bigint[]): bigint => values.sort(compareScalars)[0]!
const greatest = (...values: bigint[]): bigint => values.sort(compareScalars).at(-1)!
const magnitude = ({ range }: Integers): bigint => greatest(-range[0], range[1])
export const within = (inner: Range, outer: Range): boolean => inner[0] >= outer[0] && inner[1] <= outer[1]
export const clamp = (a: Range, b: Range): Range => [greatest(a[0], b[0]), least(a[1], b[1])]
export const vectorCountFor = (range: Range): number => (within(range, INT32) ? 2 : within(range, INT64) ? 4 : 8)

export const splat64 = (step: Step, value: bigint): Code =>
  step.vector(`v128.const i64x2 ${BigInt.asIntN(64, value)} ${BigInt.asIntN(64, value)}`)
const signsOf = (step: Step, vectors: readonly Code[]): Code[] => step.map('i64x2.shr_s', vectors, i32(63))

export function constant(step: Step, value: bigint): Integers {
  const range: Range = [value, value]
  const count = vectorCountFor(range)
  if (count === 2) return { range, vectors: repeat(step.vector(`v128.const i32x4 ${`${value} `.repeat(4)}`), 2) }
  const limbs = count === 4 ? [value] : [value, value >> 64n]
  return { range, vectors: limbs.flatMap((limb) => repeat(splat64(step, limb), 4)) }
}

/** The values as `count` vectors, extended or cut off. */
export function resize(step: Step, { vectors }: Integers, count: number): readonly Code[] {
  if (vectors.length === count) return vectors
  if (count === 2) return step.lowHalves(vectors)
  const low = vectors.length > 2 ? vectors.slice(0, 4) : step.signExtend(vectors)
  return count === 4 ? low : [...low, ...signsOf(step, low)]
}

/** Takes 128-bit values down to 64 bits in the tiers that assume that they fit. */
export function assumeNarrow(step: Step, value: Integers): Integers {
  if (value.vectors.length < 8 || step.tier === 'full') return value
  const low = value.vectors.slice(0, 4)
  step.assumeZero(step.map('v128.xor', value.vectors.slice(4), signsOf(step, low)))
  return { vectors: low, range: clamp(value.range, INT64) }
}

function align(step: Step, a: Integers, b: Integers, atLeast = 2): [readonly Code[], readonly Code[]] {
  const count = Math.max(a.vectors.length, b.vectors.length, atLeast)
  return [resize(step, a, count), resize(step, b, count)]
}

function belowUnsigned(step: Step, a: readonly Code[], b: readonly Code[]): Code[] {
  const top = splat64(step, INT64[0])
  return step.map('i64x2.lt_s', step.map('v128.xor', a.slice(0, 4), top), step.map('v128.xor', b, top))
}

export function equal(step: Step, a: Integers, b: Integers): Mask {
  const [x, y] = align(step, a, b)
  const same = step.map(x.length === 2 ? 'i32x4.eq' : 'i64x2.eq', x, y)
  return x.length < 8 ? maskOf(same) : and(step, maskOf(same.slice(0, 4)), maskOf(same.slice(4)))
}

export function less(step: Step, a: Integers, b: Integers): Mask {
  if (a.range[1] < b.range[0]) return ALL
  if (a.range[0] >= b.range[1]) return NONE
  const [x, y] = align(step, a, b)
  if (x.length < 8) return maskOf(step.map(x.length === 2 ? 'i32x4.lt_s' : 'i64x2.lt_s', x, y))
  const high = (op: string) => step.map(op, x.slice(4), y.slice(4))
  return maskOf(step.map('v128.bitselect', belowUnsigned(step, x, y), high('i64x2.lt_s'), high('i64x2.eq')))
}

const isNegative = (step: Step, value: Integers): Mask => less(step, value, constant(step, 0n))
export const isZero = (step: Step, value: Integers): Mask => equal(step, value, constant(step, 0n))

export function outside(step: Step, value: Integers, [min, max]: Range): Mask {
  return or(step, less(step, value, constant(step, min)), less(step, constant(step, max), value))
}

export function select(step: Step, mask: Mask, a: Integers, b: Integers): Integers {
  const range: Range = [least(a.range[0], b.range[0]), greatest(a.range[1], b.range[1])]
  return { range, vectors: selectVectors(step, mask, ...align(step, a, b)) }
}

/** 1 on the rows of the mask, and 0 on the others. */
export function fromMask(step: Step, mask: Mask): Integers {
  return { range: [0n, 1n], vectors: step.map('i32x4.neg', vectorsOf(step, mask, 2)) }
}

/** Whether a result of this range is computed in 128 bits. */
const needsWide = (step: Step, range: Range, a: Integers, b: Integers): boolean =>
  a.vectors.length === 8 || b.vectors.length === 8 || (step.tier === 'full' && !within(range, INT64))

function addOrSubtract(step: Step, op: 'add' | 'sub', a: Integers, b: Integers, range: Range): Checked {
  const wide = needsWide(step, range, a, b)
  const [x, y] = align(step, a, b, wide ? 8 : Math.min(vectorCountFor(range), 4))
  let vectors = step.map(`${x.length === 2 ? 'i32x4' : 'i64x2'}.${op}`, x, y)
  if (wide) {
    const carry = op === 'add' ? belowUnsigned(step, vectors, x) : belowUnsigned(step, x, y)
    vectors = [...vectors.slice(0, 4), ...step.map(op === 'add' ? 'i64x2.sub' : 'i64x2.add', vectors.slice(4), carry)]
  }
  const limits = wide ? INT128 : INT64
  if (within(range, limits)) return { vectors, range, overflow: NONE }
  const differ = (p: readonly Code[], q: readonly Code[]) => step.map('v128.xor', p.slice(-4), q.slice(-4))
  const wrapped = signsOf(step, step.map(op === 'add' ? 'v128.andnot' : 'v128.and', differ(x, vectors), differ(x, y)))
  if (!wide) step.assumeZero(wrapped)
  return { vectors, range: clamp(range, limits), overflow: wide ? maskOf(wrapped) : NONE }
}

export const add = (step: Step, a: Integers, b: Integers): Checked =>
  addOrSubtract(step, 'add', a, b, [a.range[0] + b.range[0], a.range[1] + b.range[1]])

export const subtract = (step: Step, a: Integers, b: Integers): Checked =>
  addOrSubtract(step, 'sub', a, b, [a.range[0] - b.range[1], a.range[1] - b.range[0]])

export function absolute(step: Step, value: Integers): Integers {
  const { vectors } = select(step, isNegative(step, value), subtract(step, constant(step, 0n), value), value)
  return { vectors, range: clamp([0n, magnitude(value)], vectors.length === 8 ? INT128 : INT64) }
}

/** For each row, its two limbs as operands of a routine. */
export function limbsOf(step: Step, value: Integers): Code[] {
  const vectors = resize(step, value, 8)
  const [low, high] = [step.lanes('i64', vectors.slice(0, 4)), step.lanes('i64', vectors.slice(4))]
  return LANES.map((i) => `${low[i]} ${high[i]}`)
}

/** Calls a routine that gives two limbs, on each row. */
export function callWide(step: Step, routine: string, ...operands: (readonly Code[])[]): Code[] {
  const rows = LANES.map((i) => step.values(['i64', 'i64'], `call ${routine}`, ...operands.map((lanes) => lanes[i]!)))
  const limb = (index: number) => rows.map((row) => row[index]!)
  return [...step.pack('i64', limb(0)), ...step.pack('i64', limb(1))]
}

/** The nearest float64 values. */
export function toFloats(step: Step, value: Integers): Code[] {
  if (value.vectors.length === 2) {
    const halves = value.vectors.flatMap((vector) => [vector, step.highHalf(vector)])
    return step.map('f64x2.convert_low_i32x4_s', halves)
  }
  const [op, lanes] =
    value.vectors.length === 4
      ? ['f64.convert_i64_s', step.lanes('i64', value.vectors)]
      : ['call $toFloat', limbsOf(step, value)]
  const floats = lanes.map((lane) => step.scalar('f64', op, lane))
  return step.pack('f64', floats)
}

function productRange(a: Range, b: Range): Range {
  const corners = a.flatMap((x) => b.map((y) => x * y))
  return [least(...corners), greatest(...corners)]
}

function multiplySmall(step: Step, a: Integers, b: Integers): Checked {
  const doubtful = [a, b].filter((factor) => !within(factor.range, INT32))
  if (doubtful.length > 0) {
    const shifted = doubtful.map((factor) => step.map('i64x2.add', factor.vectors, splat64(step, 1n << 31n)))
    const merged = shifted.reduce((x, y) => step.map('v128.or', x, y))
    step.assumeZero(step.map('i64x2.shr_u', merged, i32(32)))
    step.fallback = 'narrow'
  }
  const [x, y] = [resize(step, a, 2), resize(step, b, 2)]
  const vectors = x.flatMap((v, i) => ['low', 'high'].map((h) => step.vector(`i64x2.extmul_${h}_i32x4_s`, v, y[i]!)))
  return { vectors, range: productRange(clamp(a.range, INT32), clamp(b.range, INT32)), overflow: NONE }
}

export function multiply(step: Step, a: Integers, b: Integers): Checked {
  const range = productRange(a.range, b.range)
  const wide = needsWide(step, range, a, b)
  if (!wide && (step.tier === 'small' || [a, b].every((factor) => within(factor.range, INT32)))) {
    return multiplySmall(step, a, b)
  }
  const limits = wide ? INT128 : INT64
  const vectors = wide
    ? callWide(step, '$mul', limbsOf(step, a), limbsOf(step, b))
    : step.map('i64x2.mul', ...align(step, a, b, 4))
  if (within(range, limits)) return { vectors, range, overflow: NONE }
  // A product that wrapped is further from its float estimate than rounding can explain.
  const estimate = step.map('f64x2.mul', toFloats(step, a), toFloats(step, b))
  const gap = step.map('f64x2.abs', step.map('f64x2.sub', estimate, toFloats(step, { vectors, range: limits })))
  const wrapped = step.map('f64x2.gt', gap, step.vector('f64x2.splat', `(f64.const ${Number(limits[1])})`))
  if (!wide) step.assumeZero(wrapped)
  return { vectors, range: clamp(range, limits), overflow: wide ? maskOf(wrapped) : NONE }
}

export interface Division {
  readonly quotient: Integers
  readonly remainder: Integers
}

/** Rounds towards zero. A zero divisor counts as 1. */
export function divide(step: Step, a: Integers, b: Integers): Division {
  // Dividing by zero traps, also under a null, and so does the least int64 over -1.
  let divisor = b.range[0] === b.range[1] ? b : select(step, isZero(step, b), constant(step, 1n), b)
  const range: Range =
    b.range[0] >= 0n ? [least(a.range[0], 0n), greatest(a.range[1], 0n)] : [-magnitude(a), magnitude(a)]
  const bound = least(magnitude(a), magnitude(b))
  const rest: Range = [a.range[0] < 0n ? -bound : 0n, bound]
  if (needsWide(step, range, a, b)) {
    const quotient = { range, vectors: callWide(step, '$div', limbsOf(step, a), limbsOf(step, divisor)) }
    const whole = { range, vectors: callWide(step, '$mul', limbsOf(step, quotient), limbsOf(step, divisor)) }
    return { quotient, remainder: { range: rest, vectors: subtract(step, a, whole).vectors } }
  }
  if (b.range[0] !== b.range[1] || b.range[0] === -1n) {
    const traps = and(step, equal(step, a, constant(step, INT64[0])), equal(step, b, constant(step, -1n)))
    if (!within(range, INT64)) step.assumeZero(vectorsOf(step, traps, 4))
    divisor = select(step, traps, constant(step, 1n), divisor)
  }
  const [x, y] = align(step, a, divisor, 4).map((vectors) => step.lanes('i64', vectors)) as [Code[], Code[]]
  // A divisor that the compiler can see becomes a multiplication.
  if (b.range[0] === b.range[1]) y.fill(`(i64.const ${b.range[0]})`)
  const quotients = LANES.map((i) => step.scalar('i64', 'i64.div_s', x[i]!, y[i]!))
  const remainders = LANES.map((i) => step.scalar('i64', 'i64.sub', x[i]!, `(i64.mul ${quotients[i]} ${y[i]})`))
  return {
    quotient: { range: clamp(range, INT64), vectors: step.pack('i64', quotients) },
    remainder: { range: clamp(rest, INT64), vectors: step.pack('i64', remainders) },
  }
}

const differ = (step: Step, a: Mask, b: Mask): Mask => or(step, and(step, a, not(step, b)), and(step, b, not(step, a)))

/** Rounds towards negative infinity, so that the remainder has the divisor's sign. */
export function floorDivide(step: Step, a: Integers, b: Integers): Division {
  const { quotient, remainder } = divide(step, a, b)
  const signs = differ(step, isNegative(step, remainder), isNegative(step, b))
  const over = and(step, signs, not(step, isZero(step, remainder)))
  const rest = add(step, remainder, select(step, over, b, constant(step, 0n)))
  return {
    quotient: subtract(step, quotient, fromMask(step, over)),
    remainder: { vectors: rest.vectors, range: [least(b.range[0], 0n), greatest(b.range[1], 0n)] },
  }
}

/** Divides by an even constant, rounding half to even. */
export function roundDivide(step: Step, value: Integers, divisor: bigint): Integers {
  const { quotient, remainder } = floorDivide(step, value, constant(step, divisor))
  const odd: Integers = {
    range: [0n, 1n],
    vectors: step.map('v128.and', resize(step, quotient, 2), constant(step, 1n).vectors),
  }
  const up = less(step, constant(step, divisor / 2n), add(step, remainder, odd))
  return add(step, quotient, fromMask(step, up))
}
