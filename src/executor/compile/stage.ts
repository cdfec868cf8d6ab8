import type { Column } from '../../core/column.js'
import type { Arena } from '../scratch.js'
import type { Node } from './graph.js'

/** A node's value on a batch. */
export interface Result {
  readonly column: Column
  /** The rows that failed, where any may have. */
  readonly failed: Uint8Array | undefined
}

/** One batch on its way through a program. */
export interface Run {
  readonly length: number
  readonly arena: Arena
  resultOf(node: Node): Result
  set(node: Node, result: Result): void
}

export interface Stage {
  run(run: Run): void
}
