import { formatType, integerRange, isFloat } from '../../core/types.js'
import type { KernelNode, LiteralNode, Node, ParameterNode } from './graph.js'
import { assemble } from './simd/assemble.js'
import { clamp, INT32, INT64, type Range, splat64, within } from './simd/integers.js'
import { ALL, and, assumeNone, bitsOf, maskOf, NONE, or, without } from './simd/masks.js'
import { type Code, i32, Step, type Tier } from './simd/step.js'
import {
  BLANK,
  isKernelType,
  loadLiteral,
  loadMask,
  loadValue,
  nullValue,
  storeMask,
  storeValue,
  type Value,
} from './simd/values.js'

/** The nodes of one loop. It reads its parameters from a block with a slot for each constant, input and output. */
export interface KernelPlan {
  readonly constants: readonly (LiteralNode | ParameterNode)[]
  readonly inputs: readonly Node[]
  /** Arguments first. */
  readonly nodes: readonly KernelNode[]
  readonly outputs: readonly KernelNode[]
}

/** A constant's slot holds its value. A column's holds the addresses of its values, validity and failures. */
export const SLOT_BYTES = 16
export const HAS_NULLS = 1
export const HAS_FAILURES = 2

export interface Kernel {
  /** Gives the row at which an assumption failed, or one past the end. */
  readonly run: (end: number, resume: number) => number
  readonly fallback: Tier
  /** Which bitmaps it writes for each output. */
  readonly flags: readonly number[]
  /** The inputs whose values it reads. Of the others it needs only the bitmaps. */
  readonly reads: readonly number[]
}

function rangeOf(node: LiteralNode | ParameterNode): Range {
  const limits = integerRange(node.type) ?? INT32
  const { value } = node
  if (typeof value !== 'bigint') return limits
  return clamp([INT32, INT64].find((range) => within([value, value], range)) ?? limits, limits)
}

/** What the code may know of a constant. */
function traitOf(node: LiteralNode | ParameterNode): string {
  const { value } = node
  if (value === null || typeof value === 'boolean' || Number.isNaN(value)) return String(value)
  if (typeof value !== 'bigint') return ''
  return within([value, value], INT32) ? '32' : within([value, value], INT64) ? '64' : '128'
}

/** Equal for plans that compile to the same code. */
export function shapeOf({ constants, inputs, nodes, outputs }: KernelPlan): string {
  const numbers = new Map<Node, number>()
  let shape = ''
  const describe = (node: Node, text: string) => {
    numbers.set(node, numbers.size)
    shape += `${text}:${formatType(node.type)};`
  }
  for (const node of constants) describe(node, `=${traitOf(node)}`)
  for (const node of inputs) describe(node, '#')
  for (const node of nodes) describe(node, `${node.shape}(${node.args.map((arg) => numbers.get(arg))})`)
  return shape + outputs.map((node) => numbers.get(node))
}

function constantValue(step: Step, node: LiteralNode | ParameterNode, address: number): Value {
  const { type, value } = node
  if (value === null) return nullValue(step, type)
  if (typeof value === 'boolean' || !isKernelType(type)) return { ...BLANK, type, truth: value === true ? ALL : NONE }
  return { ...loadLiteral(step, type, address, rangeOf(node)), neverNaN: isFloat(type) && !Number.isNaN(value) }
}

function lower(step: Step, { type, lowering }: KernelNode, args: readonly Value[]): Value {
  const result = lowering.kernel(step, ...args)
  const own: Value = { ...BLANK, ...result, type }
  if (lowering.seesNulls) return own
  const valid = args.reduce((mask, arg) => and(step, mask, arg.valid), own.valid)
  const truth = and(step, own.truth, valid)
  if (step.tier !== 'full') {
    assumeNone(step, own.failed)
    return { ...own, valid, truth, failed: NONE }
  }
  const failed = args.reduce((mask, arg) => or(step, mask, arg.failed), and(step, own.failed, valid))
  return { ...own, valid, truth, failed }
}

function stopCondition(step: Step): readonly [Code, Code] | undefined {
  if (step.doubts === undefined) return undefined
  const merged = step.doubts.reduce((a, b) => step.vector('v128.or', a, b))
  const rows = bitsOf(step, maskOf(step.map('i64x2.ne', step.doubts, splat64(step, 0n))))
  return [`(v128.any_true ${merged})`, `(i32.and ${rows} ${step.present})`]
}

function generate(plan: KernelPlan, block: number, inputFlags: string, tier: Tier): Kernel {
  const step = new Step(tier)
  const values = new Map<Node, Value>()
  let slot = block - SLOT_BYTES
  const nextAddresses = () => {
    slot += SLOT_BYTES
    return [0, 4, 8].map((offset) => step.scalar('i32', 'i32.load', i32(slot + offset))) as [Code, Code, Code]
  }
  for (const node of plan.constants) {
    slot += SLOT_BYTES
    values.set(node, constantValue(step, node, slot))
  }
  const starts: Code[] = []
  for (const [i, node] of plan.inputs.entries()) {
    const [data, validity, failures] = nextAddresses()
    starts.push(data)
    const value = loadValue(step, node.type, data)
    const valid = Number(inputFlags[i]) & HAS_NULLS ? loadMask(step, validity) : ALL
    const failed = Number(inputFlags[i]) & HAS_FAILURES ? loadMask(step, failures) : NONE
    const blank = node.type.kind === 'null' && nullValue(step, node.type)
    values.set(node, { ...(blank || { ...value, valid, truth: and(step, value.truth, valid) }), failed })
  }
  for (const node of plan.nodes) {
    const args = node.args.map((arg) => values.get(arg)!)
    values.set(node, lower(step, node, args))
  }
  const flags = plan.outputs.map((node) => {
    const [data, validity, failures] = nextAddresses()
    const value = values.get(node)!
    // What failed is null too, so that no later function sees its arbitrary value.
    const valid = without(step, value.valid, value.failed)
    if (node.type.kind !== 'null') storeValue(step, data, value)
    if (valid !== ALL && node.type.kind !== 'null') storeMask(step, validity, valid)
    if (value.failed !== NONE) storeMask(step, failures, value.failed)
    return (valid === ALL ? 0 : HAS_NULLS) | (value.failed === NONE ? 0 : HAS_FAILURES)
  })
  const text = step.module(stopCondition(step))
  const reads = starts.flatMap((start, i) => (text.includes(start) ? i : []))
  return { run: assemble<Pick<Kernel, 'run'>>(text).run, fallback: step.fallback, flags, reads }
}

const MAX_CACHED_KERNELS = 2048
const kernels = new Map<string, Kernel>()

/** `inputFlags` has a digit for each input, which says what bitmaps it has. */
export function kernelFor(plan: KernelPlan, shape: string, block: number, inputFlags: string, tier: Tier): Kernel {
  const key = `${tier} ${inputFlags} ${shape}`
  let kernel = kernels.get(key)
  if (kernel === undefined) {
    if (kernels.size === MAX_CACHED_KERNELS) kernels.delete(kernels.keys().next().value!)
    kernel = generate(plan, block, inputFlags, tier)
    kernels.set(key, kernel)
  }
  return kernel
}
