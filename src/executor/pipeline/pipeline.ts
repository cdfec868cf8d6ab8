import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { splitBatch } from '../../core/slice.js'
import { SPLIT_MORSELS } from '../morsel.js'
import { Arena } from '../scratch.js'
import type { NodeStats } from '../stats.js'
import { NOTHING, type Operator, type Output } from './operator.js'
import { retain } from './retain.js'
import { joinBatches } from './row-buffer.js'
import { createOperator, type Reader, readSplit, reusesMemory, type Step } from './steps.js'

/** A pipeline as plain data. */
export interface PipelineSpec {
  readonly reader: Reader
  readonly steps: readonly Step[]
  readonly morselRows: number
  /** Whether to time each step. */
  readonly timed: boolean
}

/** Outputs, with `undefined` wherever the caller may pause or stop. */
export type Progress = Generator<Output | undefined, void>

/** Outputs wait in their arenas to be joined into larger batches, until an arena has grown to this. */
const MAX_HELD_BYTES = 2 << 20

/** A chain of operators on this thread. */
export class Pipeline {
  /** The rows and time of each step. */
  readonly stats: NodeStats[]
  readonly #spec: PipelineSpec
  readonly #output: Allocator
  readonly #operators: Operator[]
  readonly #arenas: Arena[]
  #held: Batch[] = []
  #heldRows = 0

  constructor(spec: PipelineSpec, output: Allocator) {
    this.#spec = spec
    this.#output = output
    this.#operators = spec.steps.map((step) => createOperator(step, { output, morselRows: spec.morselRows }))
    this.#arenas = spec.steps.map(() => new Arena())
    this.stats = spec.steps.map(() => ({ rows: 0, ms: 0 }))
  }

  *run(splits: readonly unknown[]): Progress {
    for (const split of splits) {
      const { reader } = this.#spec
      if (reusesMemory(reader)) yield* this.#feedEach(split)
      else yield* this.#feed(readSplit(reader, split), 0)
      yield* this.#drain('endSplit')
    }
  }

  finish(): Progress {
    return this.#drain('finish')
  }

  /** The rows and time of each step since the last call. */
  takeStats(): NodeStats[] {
    const taken = this.stats.map((step) => ({ ...step }))
    for (const step of this.stats) Object.assign(step, { rows: 0, ms: 0 })
    return taken
  }

  close(): void {
    for (const operator of this.#operators) operator.close?.()
    for (const arena of this.#arenas) arena.release()
  }

  /** A task or a join may reuse a batch's memory for its next one. Its time counts towards the first step. */
  *#feedEach(piece: unknown): Progress {
    const own = { rows: 0, ms: 0 }
    for (const batch of timed(() => readSplit(this.#spec.reader, piece), own)) {
      yield* this.#feed([batch], 0)
      if (this.#held.length > 0) yield this.#flush()
    }
    if (this.stats[0] !== undefined) this.stats[0].ms += own.ms
  }

  *#drain(moment: 'endSplit' | 'finish'): Progress {
    for (const [level, operator] of this.#operators.entries()) {
      for (const hook of moment === 'finish' ? [operator.endSplit, operator.finish] : [operator.endSplit]) {
        if (hook === undefined) continue
        for (const output of this.#measured(level, () => hook.call(operator))) {
          yield* this.#feed([output], level + 1)
          // The operator may reuse this output's memory as soon as it goes on.
          if (this.#held.length > 0) yield this.#flush()
        }
      }
    }
    if (this.#held.length > 0) yield this.#flush()
  }

  /** Pushes batches through the operators from `first` on, depth first and without recursion. */
  *#feed(batches: Iterable<Output>, first: number): Progress {
    const { morselRows } = this.#spec
    const pending = [{ level: first, batches: batches[Symbol.iterator]() }]
    while (pending.length > 0) {
      const { level, batches } = pending.at(-1)!
      const { done, value: batch } = batches.next() as IteratorResult<Output, undefined>
      const operator = this.#operators[level]
      if (done) {
        pending.pop()
      } else if (batch.tag !== undefined && operator === undefined) {
        if (this.#held.length > 0) yield this.#flush()
        yield retain(batch, this.#output)
      } else if (batch.length === 0) {
        yield
      } else if (operator === undefined) {
        this.#held.push(batch)
        this.#heldRows += batch.length
        if (this.#heldRows >= morselRows * SPLIT_MORSELS) yield this.#flush()
      } else if (batch.length > morselRows && !operator.whole) {
        pending.push({ level, batches: splitBatch(batch, morselRows) })
      } else {
        const arena = this.#arenas[level]!
        yield this.#held.length > 0 && arena.bytes >= MAX_HELD_BYTES ? this.#flush() : undefined
        if (this.#held.length === 0) arena.release()
        const outputs = this.#measured(level, () => operator.push(batch, arena))
        if (outputs !== NOTHING) pending.push({ level: level + 1, batches: outputs[Symbol.iterator]() })
      }
    }
  }

  #flush(): Batch {
    const batch = joinBatches(this.#held, this.#output)
    this.#held = []
    this.#heldRows = 0
    return batch
  }

  #measured(level: number, produce: () => Iterable<Output>): Iterable<Output> {
    return this.#spec.timed ? timed(produce, this.stats[level]!) : produce()
  }
}

function* timed(produce: () => Iterable<Output>, stats: NodeStats): Generator<Output> {
  let start = performance.now()
  for (const output of produce()) {
    stats.ms += performance.now() - start
    stats.rows += output.length
    yield output
    start = performance.now()
  }
  stats.ms += performance.now() - start
}
