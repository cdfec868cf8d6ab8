import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import type { Arena } from '../scratch.js'

/** A batch with a `tag` leaves its pipeline as it is, so it must be in the context's `output` memory already. */
export interface Output<Tag = unknown> extends Batch {
  readonly tag?: Tag
}

/**
 * One step of a pipeline, on one thread. A pipeline reads splits, which are its units of parallel work, and its outputs
 * are delivered in the order of the splits. Each thread has its own operators and sees some of the splits.
 */
export interface Operator {
  /** Takes batches of any size, and not only morsels. */
  readonly whole?: boolean
  /** `batch` and `arena` last until the outputs have been read. To keep rows longer, use a `RowBuffer`. */
  push(batch: Batch, arena: Arena): Iterable<Output>
  /** Gives what was held back for this split. */
  endSplit?(): Iterable<Output>
  /** Gives what was held back over all of this thread's splits. */
  finish?(): Iterable<Output>
  /** Frees what the operator holds, also after a failure. */
  close?(): void
}

export interface OperatorContext {
  /** Memory that outlasts the pipeline and that its caller can read: shared on a worker thread. */
  readonly output: Allocator
  readonly morselRows: number
}

export const NOTHING: readonly Output[] = []
