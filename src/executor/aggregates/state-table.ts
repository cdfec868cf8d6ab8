import { type FixedColumn, viewAs } from '../../core/column.js'
import { types } from '../../core/types.js'
import type { KernelNode, Node, ParameterNode } from '../compile/graph.js'
import { ALL, and, NONE } from '../compile/simd/masks.js'
import type { Code, Step } from '../compile/simd/step.js'
import type { Value } from '../compile/simd/values.js'
import { Arena } from '../scratch.js'
import { carryDigits, ROWS_BETWEEN_CARRIES, type State, type StateWords } from './states.js'

export interface Entry {
  readonly state: State
  readonly argument: Node
  /** In 32-bit words from the start of a group. */
  readonly offset: number
}

/** States are addressed from a base for every so many words, so that very wide tables repeat the same kernels. */
const BANK_WORDS = 64

const parameter = (): ParameterNode => ({ kind: 'parameter', type: types.int32, args: [], value: 0 })
const scalarOf = (step: Step, { vectors }: Value): Code => step.scalar('i32', 'i32x4.extract_lane 0', vectors[0]!)

function addressesOf(step: Step, base: Value, stride: Value, groups: Value | undefined): Code[] {
  if (groups === undefined) return [scalarOf(step, base)]
  const offsets = step.map('i32x4.mul', groups.vectors, stride.vectors)
  return step.lanes('i32', step.map('i32x4.add', offsets, base.vectors))
}

/** The states of all groups, a group's side by side, in scratch memory. */
export class StateTable {
  readonly #entries: Entry[] = []
  readonly #byArgument = new Map<Node, Entry[]>()
  readonly #bases: ParameterNode[] = []
  readonly #stride = parameter()
  #width = 0
  #arena = new Arena()
  #words: Int32Array = new Int32Array(0)
  #groups = 0
  #rowsSinceCarry = 0

  get bytes(): number {
    return this.#words.byteLength
  }

  /** Adds a state, unless it is there already. All are added before the first row. */
  add(state: State, argument: Node): Entry {
    const siblings = this.#byArgument.get(argument) ?? []
    let entry = siblings.find((sibling) => sibling.state.name === state.name)
    if (entry === undefined) {
      entry = { state, argument, offset: this.#width }
      this.#width += state.initial.length * 2
      this.#entries.push(entry)
      this.#byArgument.set(argument, [...siblings, entry])
    }
    return entry
  }

  /** Nodes that update the states. */
  updates(groups: Node | undefined): KernelNode[] {
    return this.#entries.map(({ state, argument, offset: words }) => {
      const bank = Math.floor(words / BANK_WORDS)
      const offset = (words % BANK_WORDS) * 4
      this.#bases[bank] ??= parameter()
      const kernel = (step: Step, value: Value, base: Value, stride: Value, group?: Value) => {
        const rows = and(step, value.valid, group ? ALL : { bits: step.present })
        if (rows !== NONE) state.update(step, { groups: addressesOf(step, base, stride, group), offset }, value, rows)
        return { failed: value.failed }
      }
      const args = [argument, this.#bases[bank], this.#stride, ...(groups ? [groups] : [])]
      const shape = `${state.name}@${offset}`
      return { kind: 'kernel', type: types.null, args, shape, lowering: { kernel, seesNulls: true } }
    })
  }

  /** Makes room for this many groups and rows. Group -1 exists too. */
  prepare(groups: number, rows: number): void {
    const width = this.#width
    const needed = (groups + 1) * width
    if (needed > this.#words.length) this.#grow(needed)
    const words = this.#words
    if (groups > this.#groups) {
      const start = (this.#groups + 1) * width
      for (const { state, offset } of this.#entries) {
        words.set(viewAs(Int32Array, BigInt64Array.from(state.initial)), start + offset)
      }
      for (let done = width; start + done < needed; done *= 2) {
        const filled = words.subarray(start, start + Math.min(done, needed - start - done))
        this.#arena.copyInto(words.subarray(start + done), filled)
      }
      this.#groups = groups
    }
    this.#rowsSinceCarry += rows
    if (this.#rowsSinceCarry > ROWS_BETWEEN_CARRIES) {
      // Only exact sums have more than one digit.
      for (const entry of this.#entries) carryDigits(this.#wordsOf(entry, this.#groups), entry.state.initial.length)
      this.#rowsSinceCarry = rows
    }
    this.#stride.value = width * 4
    for (const [bank, base] of this.#bases.entries()) base.value = words.byteOffset + (width + bank * BANK_WORDS) * 4
  }

  #grow(needed: number): void {
    const arena = new Arena()
    // Just under a power of two, which is what the arena takes anyway.
    const words = arena.allocate(Int32Array, 2 ** Math.ceil(Math.log2(needed + BANK_WORDS)) - BANK_WORDS)
    arena.copyInto(words, this.#words.subarray(0, (this.#groups + 1) * this.#width))
    this.#arena.release()
    this.#arena = arena
    this.#words = words
  }

  #wordsOf({ offset }: Entry, count: number): StateWords {
    return { words: this.#words, offset: this.#width + offset, stride: this.#width, count }
  }

  read(entry: Entry, groups: number): FixedColumn {
    return entry.state.read(this.#wordsOf(entry, groups))
  }

  close(): void {
    this.#arena.release()
    this.#words = new Int32Array(0)
    this.#groups = 0
    this.#rowsSinceCarry = 0
  }
}
