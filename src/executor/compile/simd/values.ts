import { byteWidthOf, isFixedWidth } from '../../../core/column.js'
import { type DataType, integerRange, isFloat } from '../../../core/types.js'
import type { Floats } from './floats.js'
import * as integers from './integers.js'
import { ALL, bitsOf, type Mask, NONE, or, selectMask, selectVectors } from './masks.js'
import { type Code, i32, ROW, repeat, type Step } from './step.js'

/**
 * An expression on the eight rows of a step. Numbers are in `vectors`, and booleans in `truth`. Of other types a kernel
 * sees only which rows are null.
 */
export interface Value extends integers.Integers, Floats {
  readonly type: DataType
  /** The rows that are true, and so not null. */
  readonly truth: Mask
  readonly valid: Mask
  /** A failure travels with its row, and is raised only if it reaches a result. So a branch not taken raises none. */
  readonly failed: Mask
}

export const BLANK = { vectors: [], range: [0n, 0n], truth: NONE, valid: ALL, failed: NONE } as const

export const isKernelType = (type: DataType): boolean =>
  isFixedWidth(type) || type.kind === 'boolean' || type.kind === 'null'

const addressOfRow = (step: Step, base: Code, width: number): Code =>
  step.scalar('i32', 'i32.add', base, step.scalar('i32', 'i32.mul', ROW, i32(width)))
const addressOfBits = (step: Step, base: Code): Code =>
  step.scalar('i32', 'i32.add', base, step.scalar('i32', 'i32.shr_u', ROW, i32(3)))

export const loadMask = (step: Step, base: Code): Mask => ({
  bits: step.scalar('i32', 'i32.load8_u', addressOfBits(step, base)),
})

export function storeMask(step: Step, base: Code, mask: Mask): void {
  step.store(`(i32.store8 ${addressOfBits(step, base)} ${bitsOf(step, mask)})`)
}

function loadVectors(step: Step, type: DataType, base: Code): readonly Code[] {
  const width = byteWidthOf(type)
  const address = addressOfRow(step, base, width)
  const load = (op: string, count: number, bytes: number) =>
    Array.from({ length: count }, (_, i) => step.vector(`v128.${op} offset=${i * bytes}`, address))
  const sign = type.kind.startsWith('uint') ? 'u' : 's'
  if (width === 1) {
    const [shorts] = load(`load8x8_${sign}`, 1, 8)
    return ['low', 'high'].map((half) => step.vector(`i32x4.extend_${half}_i16x8_s`, shorts!))
  }
  if (width === 2) return load(`load16x4_${sign}`, 2, 8)
  if (type.kind === 'uint32') return load('load32x2_u', 4, 8)
  const vectors = load('load', width / 2, 16)
  if (type.kind === 'uint64') return [...vectors, ...repeat(integers.splat64(step, 0n), 4)]
  if (width < 16) return vectors
  const limbs = [0, 2, 4, 6].map((i) => step.interleave(vectors[i]!, vectors[i + 1]!))
  return [...limbs.map(([low]) => low), ...limbs.map(([, high]) => high)]
}

function numbersOf(step: Step, type: DataType, vectors: readonly Code[]): Partial<Value> {
  const range = integerRange(type)
  return range ? integers.assumeNarrow(step, { vectors, range }) : { vectors }
}

/** Reads the values of a column that starts at `base`. */
export function loadValue(step: Step, type: DataType, base: Code): Value {
  if (type.kind === 'boolean') return { ...BLANK, type, truth: loadMask(step, base) }
  return { ...BLANK, type, ...(isFixedWidth(type) && numbersOf(step, type, loadVectors(step, type, base))) }
}

/** Reads one value for all rows: a float, or an integer of 128 bits that lies in `range`. */
export function loadLiteral(step: Step, type: DataType, address: number, range: integers.Range): Value {
  const splat = (bits: number, offset: number, count: number) =>
    repeat(step.vector(`v128.load${bits}_splat`, i32(address + offset)), count)
  if (isFloat(type)) return { ...BLANK, type, vectors: type.kind === 'float32' ? splat(32, 0, 2) : splat(64, 0, 4) }
  const count = integers.vectorCountFor(range)
  const vectors = count === 2 ? splat(32, 0, 2) : [...splat(64, 0, 4), ...(count === 8 ? splat(64, 8, 4) : [])]
  return { ...BLANK, type, vectors, range }
}

export function nullValue(step: Step, type: DataType): Value {
  const vectors = repeat(integers.splat64(step, 0n), type.kind === 'float64' ? 4 : 2)
  return { ...BLANK, type, vectors, range: [0n, 1n], valid: NONE }
}

function storedVectors(step: Step, value: Value, width: number): readonly Code[] {
  if (isFloat(value.type)) return value.vectors
  const vectors = integers.resize(step, value, Math.max(width / 2, 2))
  if (width === 16) return [0, 1, 2, 3].flatMap((i) => step.interleave(vectors[i]!, vectors[i + 4]!))
  if (width > 2) return vectors
  const sign = value.type.kind.startsWith('uint') ? 'u' : 's'
  const shorts = step.vector(`i16x8.narrow_i32x4_${sign}`, ...vectors)
  return [width === 2 ? shorts : step.vector(`i8x16.narrow_i16x8_${sign}`, shorts, shorts)]
}

/** Writes the values of a column that starts at `base`. */
export function storeValue(step: Step, base: Code, value: Value): void {
  if (!isFixedWidth(value.type)) return void storeMask(step, base, value.truth)
  const width = byteWidthOf(value.type)
  const address = addressOfRow(step, base, width)
  for (const [i, vector] of storedVectors(step, value, width).entries()) {
    step.store(`(v128.store offset=${i * 16} ${address} ${vector})`)
  }
}

/** `a` on the rows of `mask`, and `b` on the others, with their nulls and failures. */
export function selectValue(step: Step, mask: Mask, a: Value, b: Value): Value {
  const masks = {
    truth: selectMask(step, mask, a.truth, b.truth),
    valid: selectMask(step, mask, a.valid, b.valid),
    failed: selectMask(step, mask, a.failed, b.failed),
  }
  if (b.valid === NONE || !isFixedWidth(a.type)) return { ...a, ...masks }
  if (a.valid === NONE) return { ...b, ...masks }
  const numbers = isFloat(a.type)
    ? { vectors: selectVectors(step, mask, a.vectors, b.vectors) }
    : integers.select(step, mask, a, b)
  return { ...BLANK, type: a.type, ...numbers, ...masks }
}

/** Fits exact integers into a type. `failed` has the rows that it cannot hold. */
export function fitIntegers(step: Step, value: integers.Integers & { overflow?: Mask }, type: DataType) {
  const limits = integerRange(type)!
  const failed = or(step, value.overflow ?? NONE, integers.outside(step, value, limits))
  const count = Math.min(value.vectors.length, integers.vectorCountFor(limits))
  const range = integers.clamp(value.range, limits)
  return { ...integers.assumeNarrow(step, { vectors: integers.resize(step, value, count), range }), failed }
}
