import { arrayTypeOf, type FixedColumn, fixedColumn, viewAs } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import { formatScalar } from '../../core/scalar-text.js'
import { type DataType, formatType, integerRange, isFloat, isWideDecimal, types } from '../../core/types.js'
import * as floats from '../compile/simd/floats.js'
import * as integers from '../compile/simd/integers.js'
import { ALL, and, bitsOf, type Mask, NONE, selectVectors, vectorsOf } from '../compile/simd/masks.js'
import { type Code, i32, LANES, type Step } from '../compile/simd/step.js'
import type { Value } from '../compile/simd/values.js'

/** Where a step's rows keep one state. */
export interface Target {
  /** The address of each row's group, or a single one where there is only one group. */
  readonly groups: readonly Code[]
  readonly offset: number
}

/** One state of every group, as 32-bit words. */
export interface StateWords {
  readonly words: Int32Array
  readonly offset: number
  readonly stride: number
  readonly count: number
}

/** A fixed number of bytes for each group, which a kernel updates. */
export interface State {
  /** With the argument's type, determines the code. */
  readonly name: string
  /** The state of a group without rows. Its length is 1, 2 or 4. */
  readonly initial: readonly bigint[]
  /** `rows` are those on which the value counts. */
  update(step: Step, target: Target, value: Value, rows: Mask): void
  read(state: StateWords): FixedColumn
}

type Combine = (a: Code, b: Code) => Code
const using =
  (op: string): Combine =>
  (a, b) =>
    `(${op} ${a} ${b})`

function modify(type: string, address: Code, offset: number, combine: Combine, operand: Code): string {
  const place = `offset=${offset} ${address}`
  return `(${type}.store ${place} ${combine(`(${type}.load ${place})`, operand)})`
}

/** Keeps a running vector in a register, and gives the code that reads it. */
function running(step: Step, op: string, initial: Code, vectors: readonly Code[]): Code {
  const name = step.variable(initial)
  const merged =
    vectors.length === 1 ? vectors[0] : step.vector(op, ...step.map(op, vectors.slice(0, 2), vectors.slice(2)))
  step.update(`(local.set ${name} (${op} (local.get ${name}) ${merged}))`)
  return `(local.get ${name})`
}

/** Folds 64-bit lanes into a state of one number. `op` is the scalar instruction, and has a SIMD twin. */
function fold(step: Step, target: Target, type: 'i64' | 'f64', op: string, identity: Code, vectors: readonly Code[]) {
  const { groups, offset } = target
  const change = (address: Code, lane: Code) => modify(type, address, offset, using(`${type}.${op}`), lane)
  if (groups.length > 1) {
    for (const [i, lane] of step.lanes(type, vectors).entries()) step.update(change(groups[i]!, lane))
    return
  }
  const result = running(step, `${type}x2.${op}`, identity, vectors)
  for (const lane of [0, 1]) step.finally(change(groups[0]!, `(${type}x2.extract_lane ${lane} ${result})`))
}

function orZero(step: Step, vectors: readonly Code[], rows: Mask): readonly Code[] {
  if (rows === ALL) return vectors
  const lanes = vectorsOf(step, rows, 4)
  return vectors.map((vector, i) => step.and(vector, lanes[i % 4]!))
}

function readWords({ words, offset, stride, count }: StateWords): Int32Array {
  const result = new Int32Array(count * 2)
  for (let group = 0, at = offset; group < count; group++, at += stride) {
    result[group * 2] = words[at]!
    result[group * 2 + 1] = words[at + 1]!
  }
  return result
}

const readAs = (type: DataType) => (state: StateWords) => fixedColumn(type, viewAs(arrayTypeOf(type), readWords(state)))

/** Counts the rows on which a boolean is true. */
export const TALLY: State = {
  name: 'tally',
  initial: [0n],
  update(step, { groups, offset }, value, rows) {
    const counted = and(step, value.truth, rows)
    if (counted === NONE) return
    const add = (address: Code, count: Code) => modify('i64', address, offset, using('i64.add'), count)
    if (groups.length > 1) {
      const bits = step.scalar('i64', 'i64.extend_i32_u', bitsOf(step, counted))
      const bit = (i: number) => `(i64.and (i64.shr_u ${bits} (i64.const ${i})) (i64.const 1))`
      for (const i of LANES) step.update(add(groups[i]!, counted === ALL ? '(i64.const 1)' : bit(i)))
      return
    }
    const minusOnes = step.vector('i32x4.add', ...vectorsOf(step, counted, 2))
    const total = running(step, 'i32x4.add', integers.splat64(step, 0n), [minusOnes])
    for (const lane of [0, 1, 2, 3]) {
      step.finally(add(groups[0]!, `(i64.extend_i32_u (i32x4.extract_lane ${lane} (i32x4.neg ${total})))`))
    }
  },
  read: readAs(types.int64),
}

export const FLOAT_SUM: State = {
  name: 'floatSum',
  initial: [0n],
  update(step, target, value, rows) {
    fold(step, target, 'f64', 'add', integers.splat64(step, 0n), orZero(step, value.vectors, rows))
  },
  read: readAs(types.float64),
}

/** A product of float64, or of int64 modulo 2^64. */
export function rawProduct(type: DataType): State {
  const one = isFloat(type) ? 0x3ff0_0000_0000_0000n : 1n
  return {
    name: 'product',
    initial: [one],
    update(step, target, value, rows) {
      const none = integers.splat64(step, one)
      const factors = isFloat(type) ? value.vectors : integers.resize(step, value, 4)
      fold(
        step,
        target,
        isFloat(type) ? 'f64' : 'i64',
        'mul',
        none,
        selectVectors(step, rows, factors, [none, none, none, none]),
      )
    },
    read: readAs(type),
  }
}

/** Rows that an exact sum can take before its digits need carrying. */
export const ROWS_BETWEEN_CARRIES = 2 ** 30

/** Moves what each digit has beyond 32 bits into the next. */
export function carryDigits({ words, offset, stride, count }: StateWords, digits: number): void {
  for (let group = 0, first = offset; group < count; group++, first += stride) {
    for (let at = first; at < first + (digits - 1) * 2; at += 2) {
      const low = (words[at + 2]! >>> 0) + words[at + 1]!
      words[at + 1] = 0
      words[at + 2] = low
      words[at + 3]! += Math.floor(low / 2 ** 32)
    }
  }
}

/** Sums whose top word is within this of zero surely have 38 digits at most. */
const SAFE_TOP_WORD = Number((10n ** 38n) >> 96n)

function checkSum(words: Int32Array, at: number, type: DataType, name: string): void {
  const digits = [0, 2, 4, 6].map((word, i) => BigInt(words[at + word]! >>> 0) << BigInt(32 * i))
  const sum = digits.reduce((a, b) => a + b, BigInt(words[at + 7]!) << 128n)
  if (integers.within([sum, sum], integerRange(type)!)) return
  const problem = `The sum "${name}" is ${formatScalar(sum, type)}, which does not fit ${formatType(type)}.`
  fail('OVERFLOW', `${problem} Cast the values to float64, or to a decimal with a smaller scale, first.`)
}

/** Sums integers as 32-bit digits, each in 64 bits, so that adding needs no carry and no check. */
export function exactSum(argument: DataType, type: DataType, name: string): State {
  const digits = isWideDecimal(argument) || argument.kind === 'uint64' ? 4 : 2
  return {
    name: 'exactSum',
    initial: Array<bigint>(digits).fill(0n),
    update(step, { groups, offset }, value, rows) {
      const count = digits === 4 && value.vectors.length === 8 ? 8 : 4
      const vectors = orZero(step, integers.resize(step, value, count), rows)
      const zero = integers.splat64(step, 0n)
      for (let start = 0; start < count; start += 4) {
        const limb = vectors.slice(start, start + 4)
        if (integers.within(value.range, integers.INT32))
          return fold(step, { groups, offset }, 'i64', 'add', zero, limb)
        const low = step.map('v128.and', limb, integers.splat64(step, 0xffff_ffffn))
        const high = step.map(start + 4 === count ? 'i64x2.shr_s' : 'i64x2.shr_u', limb, i32(32))
        const at = offset + start * 4
        if (groups.length === 1) {
          fold(step, { groups, offset: at }, 'i64', 'add', zero, low)
          fold(step, { groups, offset: at + 8 }, 'i64', 'add', zero, high)
          continue
        }
        const pairs = low.flatMap((vector, i) => step.interleave(vector, high[i]!))
        for (const i of LANES) step.update(modify('v128', groups[i]!, at, using('i64x2.add'), pairs[i]!))
      }
    },
    read(state) {
      carryDigits(state, digits)
      const { words, offset, stride, count } = state
      const result = new Int32Array(count * 4)
      for (let to = 0, at = offset; to < result.length; to += 4, at += stride) {
        result[to] = words[at]!
        result[to + 1] = words[at + 2]!
        result[to + 2] = words[digits === 2 ? at + 3 : at + 4]!
        const top = digits === 2 ? words[at + 3]! >> 31 : words[at + 6]!
        result[to + 3] = top
        if (digits === 4 && (words[at + 7] !== top >> 31 || Math.abs(top) >= SAFE_TOP_WORD))
          checkSum(words, at, type, name)
      }
      return fixedColumn(type, viewAs(BigInt64Array, result))
    },
  }
}

const NAN_BITS = 0x7ff8_0000_0000_0000n
const MINUS_INFINITY_BITS = -(2n ** 52n)

/** The least or greatest value, widened to `stored`, which has 64 bits. */
export function extreme(fn: 'min' | 'max', stored: DataType): State {
  const float = isFloat(stored)
  const type = float ? 'f64' : 'i64'
  const identity = float ? (fn === 'min' ? NAN_BITS : MINUS_INFINITY_BITS) : integers.INT64[fn === 'min' ? 1 : 0]
  // NaN is above every number, which `max` has built in.
  const keeps = (shape: string, a: Code, b: Code, or: string) =>
    float
      ? `(${or} (${shape}.le ${a} ${b}) (${shape}.ne ${b} ${b}))`
      : `(${shape}.${fn === 'min' ? 'lt' : 'gt'}_s ${a} ${b})`
  const scalar: Combine = (a, b) => `(select ${a} ${b} ${keeps(type, a, b, 'i32.or')})`
  const vector: Combine = (a, b) => `(v128.bitselect ${a} ${b} ${keeps(`${type}x2`, a, b, 'v128.or')})`
  return {
    name: fn,
    initial: [identity],
    update(step, target, value, rows) {
      const none = integers.splat64(step, identity)
      const widened = float ? floats.toFloat64(step, value).vectors : integers.resize(step, value, 4)
      const vectors = selectVectors(step, rows, widened, [none, none, none, none])
      if (float && fn === 'max') return fold(step, target, type, fn, none, vectors)
      const { groups, offset } = target
      const change = (address: Code, lane: Code) => modify(type, address, offset, scalar, lane)
      if (groups.length > 1) {
        for (const [i, lane] of step.lanes(type, vectors).entries()) step.update(change(groups[i]!, lane))
        return
      }
      for (const lanes of vectors) {
        const name = step.variable(none)
        step.update(`(local.set ${name} ${vector(`(local.get ${name})`, lanes)})`)
        for (const lane of [0, 1])
          step.finally(change(groups[0]!, `(${type}x2.extract_lane ${lane} (local.get ${name}))`))
      }
    },
    read: readAs(stored),
  }
}
