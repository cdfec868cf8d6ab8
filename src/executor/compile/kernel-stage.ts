import { bitmapBytes } from '../../core/bitmap.js'
import { arrayTypeOf, bitsColumn, fixedColumn, isFixedWidth, slotsPerRow } from '../../core/column.js'
import { nullColumn } from '../../core/column-scalars.js'
import { types } from '../../core/types.js'
import { Arena, scratchView, staging } from '../scratch.js'
import type { KernelNode, LiteralNode, ParameterNode } from './graph.js'
import { HAS_FAILURES, HAS_NULLS, type Kernel, type KernelPlan, kernelFor, SLOT_BYTES, shapeOf } from './kernel.js'
import type { Tier } from './simd/step.js'
import type { Result, Run, Stage } from './stage.js'

const BLOCK_BYTES = 1 << 14
const SLOT_WORDS = SLOT_BYTES / 4
/** Kernels run one at a time, so all take their parameters from one place. */
const block = new Arena().allocate(Int32Array, BLOCK_BYTES / 4)

const slot = new DataView(new ArrayBuffer(SLOT_BYTES))

function writeConstant({ type, value }: LiteralNode | ParameterNode, words: Int32Array, at: number): void {
  if (typeof value === 'bigint') {
    slot.setBigInt64(0, value, true)
    slot.setBigInt64(8, value >> 64n, true)
  } else if (typeof value !== 'number') return
  else if (type.kind === 'float32') slot.setFloat32(0, value, true)
  else slot.setFloat64(0, value, true)
  for (let i = 0; i < SLOT_WORDS; i++) words[at + i] = slot.getInt32(i * 4, true)
}

/** No array lies at this address. */
const NOT_STAGED = 0

function stageValues({ column }: Result): number {
  const values = column.layout === 'fixed' ? column.values : column.layout === 'bits' ? column.bits : undefined
  return values ? staging.addressOf(values) : NOT_STAGED
}

/** Runs one fused loop, in the fastest tier that the data has allowed so far. */
export class KernelStage implements Stage {
  readonly #plan: KernelPlan
  readonly #shape: string
  readonly #constants: Int32Array
  #tier: Tier = 'small'
  #inputFlags = ''
  #kernel: Kernel | undefined

  constructor(plan: KernelPlan) {
    this.#plan = plan
    this.#shape = shapeOf(plan)
    this.#constants = new Int32Array(plan.constants.length * SLOT_WORDS)
    for (const [i, node] of plan.constants.entries()) writeConstant(node, this.#constants, i * SLOT_WORDS)
  }

  run(run: Run): void {
    const { constants, inputs, outputs } = this.#plan
    staging.release()
    block.set(this.#constants)
    let at = 0
    for (const node of constants) {
      if (node.kind === 'parameter') block[at] = node.value
      at += SLOT_WORDS
    }
    let inputFlags = ''
    for (const node of inputs) {
      const result = run.resultOf(node)
      block[at] = NOT_STAGED
      block[at + 1] = result.column.validity ? staging.addressOf(result.column.validity) : NOT_STAGED
      if (result.failed) {
        block[at + 2] = staging.addressOf(result.failed)
        this.#moveTo('full')
      }
      inputFlags += (result.column.validity ? HAS_NULLS : 0) | (result.failed ? HAS_FAILURES : 0)
      at += SLOT_WORDS
    }
    if (inputFlags !== this.#inputFlags) this.#kernel = undefined
    this.#inputFlags = inputFlags

    for (let resume = 0; ; ) {
      this.#kernel ??= kernelFor(this.#plan, this.#shape, block.byteOffset, inputFlags, this.#tier)
      const { flags, fallback, reads } = this.#kernel
      for (const i of reads) {
        const word = (constants.length + i) * SLOT_WORDS
        if (block[word] === NOT_STAGED) block[word] = stageValues(run.resultOf(inputs[i]!))
      }
      for (const [i, node] of outputs.entries()) run.set(node, newOutput(node, flags[i]!, at + i * SLOT_WORDS, run))
      const reached = this.#kernel.run(run.length, resume)
      if (reached >= run.length) return
      resume = Math.max(resume, reached)
      this.#moveTo(fallback)
    }
  }

  #moveTo(tier: Tier): void {
    if (tier !== this.#tier) this.#kernel = undefined
    this.#tier = tier
  }
}

/** Every update has the null type, so they share one column. */
let nulls = nullColumn(types.null, 0)

function newOutput({ type }: KernelNode, flags: number, at: number, { length, arena }: Run): Result {
  const bitmap = (word: number) => {
    block[at + word] = arena.reserve(bitmapBytes(length))
    return scratchView(Uint8Array, block[at + word]!, bitmapBytes(length))
  }
  const failed = flags & HAS_FAILURES ? bitmap(2) : undefined
  if (type.kind === 'null') {
    if (nulls.length !== length) nulls = nullColumn(type, length)
    return { column: nulls, failed }
  }
  const validity = flags & HAS_NULLS ? bitmap(1) : undefined
  if (!isFixedWidth(type)) return { column: bitsColumn(type, length, bitmap(0), validity), failed }
  const values = arena.allocate(arrayTypeOf(type), length * slotsPerRow(type))
  block[at] = values.byteOffset
  return { column: fixedColumn(type, values, validity), failed }
}
