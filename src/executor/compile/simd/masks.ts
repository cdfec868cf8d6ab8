import { type Code, i32, type Step } from './step.js'

/**
 * A set of the rows of a step: those that are in every part. Parts stay in the form that they arose in, since
 * changing form costs more than combining.
 */
export interface Mask {
  /** The low eight bits of an i32. */
  readonly bits?: Code | undefined
  /** Two vectors of 32-bit lanes. */
  readonly narrow?: readonly Code[] | undefined
  /** Four vectors of 64-bit lanes. */
  readonly broad?: readonly Code[] | undefined
}

export const ALL: Mask = {}
export const NONE: Mask = { bits: i32(0) }

export const maskOf = (vectors: readonly Code[]): Mask =>
  vectors.length === 2 ? { narrow: vectors } : { broad: vectors }

type Vectors = readonly Code[] | undefined

function both(step: Step, a: Vectors, b: Vectors): Vectors {
  return a && b ? a.map((vector, i) => step.and(vector, b[i]!)) : (a ?? b)
}

function spread(step: Step, bits: Code, shape: string, weights: readonly string[]): Code[] {
  const splat = step.vector('i32x4.splat', bits)
  return weights.map((lanes) => {
    const weight = step.vector(`v128.const i32x4 ${lanes}`)
    return step.vector(`${shape}.eq`, step.and(splat, weight), weight)
  })
}

function toNarrow(step: Step, { bits, narrow, broad }: Mask): readonly Code[] {
  const vectors = both(step, narrow, broad && step.lowHalves(broad))
  if (vectors && bits === undefined) return vectors
  return both(step, vectors, spread(step, bits ?? i32(255), 'i32x4', ['1 2 4 8', '16 32 64 128']))!
}

/** The mask as `count` vectors, two or four, with a lane of ones for each row in it. */
export function vectorsOf(step: Step, mask: Mask, count: number): readonly Code[] {
  if (count === 2) return toNarrow(step, mask)
  const { bits, narrow, broad } = mask
  if (broad && !narrow && bits === undefined) return broad
  return both(step, broad, step.signExtend(toNarrow(step, { bits, narrow })))!
}

export function bitsOf(step: Step, { bits, narrow, broad }: Mask): Code {
  if (!narrow && !broad) return bits ?? i32(255)
  const packed = step.vector('i16x8.narrow_i32x4_s', ...toNarrow(step, { narrow, broad }))
  const own = step.scalar('i32', 'i16x8.bitmask', packed)
  return bits === undefined ? own : step.scalar('i32', 'i32.and', own, bits)
}

export function and(step: Step, a: Mask, b: Mask): Mask {
  if (a === NONE || b === ALL || a === b) return a
  if (b === NONE || a === ALL) return b
  return {
    bits: a.bits && b.bits && a.bits !== b.bits ? step.scalar('i32', 'i32.and', a.bits, b.bits) : (a.bits ?? b.bits),
    narrow: both(step, a.narrow, b.narrow),
    broad: both(step, a.broad, b.broad),
  }
}

const isBits = (mask: Mask): boolean => !mask.narrow && !mask.broad
const isBroad = (mask: Mask): boolean => !mask.narrow && mask.bits === undefined

export function or(step: Step, a: Mask, b: Mask): Mask {
  if (a === ALL || b === NONE || a === b) return a
  if (b === ALL || a === NONE) return b
  if (isBits(a) && isBits(b)) return { bits: step.scalar('i32', 'i32.or', a.bits!, b.bits!) }
  const count = isBroad(a) && isBroad(b) ? 4 : 2
  return maskOf(step.map('v128.or', vectorsOf(step, a, count), vectorsOf(step, b, count)))
}

export function not(step: Step, mask: Mask): Mask {
  if (mask === ALL || mask === NONE) return mask === ALL ? NONE : ALL
  if (isBits(mask)) return { bits: step.scalar('i32', 'i32.xor', mask.bits!, i32(255)) }
  return maskOf(vectorsOf(step, mask, isBroad(mask) ? 4 : 2).map((vector) => step.not(vector)))
}

export const without = (step: Step, a: Mask, b: Mask): Mask => (a === NONE ? a : and(step, a, not(step, b)))

/** `a` on the rows of `mask`, and `b` on the others. */
export function selectMask(step: Step, mask: Mask, a: Mask, b: Mask): Mask {
  return a === b ? a : or(step, and(step, mask, a), without(step, b, mask))
}

export function selectVectors(step: Step, mask: Mask, a: readonly Code[], b: readonly Code[]): readonly Code[] {
  if (mask === ALL || mask === NONE) return mask === ALL ? a : b
  const lanes = vectorsOf(step, mask, Math.min(a.length, 4))
  return a.map((vector, i) => step.vector('v128.bitselect', vector, b[i]!, lanes[i % 4]!))
}

/** Gives up on this tier at any row of the mask. */
export function assumeNone(step: Step, mask: Mask): void {
  if (mask !== NONE) step.assumeZero(vectorsOf(step, mask, 4))
}
