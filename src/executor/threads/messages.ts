import type { ErrorCode } from '../../core/errors.js'
import type { Output } from '../pipeline/operator.js'
import type { PipelineSpec } from '../pipeline/pipeline.js'
import type { NodeStats } from '../stats.js'

/** A session is one pipeline on one worker. Its jobs are answered in order. */
export type Command = { readonly session: number } & (
  | {
      readonly kind: 'open'
      /** Not read. They come first so that `spec` can be posted however deep it is. */
      readonly parts: readonly unknown[]
      readonly spec: PipelineSpec
      readonly stopped: Int32Array
      /** How much of the output may be in recyclable buffers. */
      readonly recycledBytes: number
    }
  | { readonly kind: 'run'; readonly splits: readonly unknown[] }
  | { readonly kind: 'finish' }
  | { readonly kind: 'resume' }
  | { readonly kind: 'close'; readonly confirm: boolean }
)

/** Gives a worker back a buffer that it lent. */
export interface Return {
  readonly kind: 'return'
  readonly loan: number
}

export interface Outputs {
  readonly kind: 'outputs'
  readonly outputs: Output[]
  /** Otherwise the job waits for `resume`. */
  readonly done: boolean
  /** How long the worker took over this answer. */
  readonly ms: number
  /** Since the last answer. */
  readonly stats: readonly NodeStats[]
}

export interface Failure {
  readonly kind: 'failure'
  readonly message: string
  readonly code: ErrorCode
  readonly retryable: boolean
  readonly cause: unknown
}

export type Answer = { readonly session: number } & (Outputs | Failure)

/** Confirms that a session which was closed in the middle of its work has stopped. */
export interface Closed {
  readonly kind: 'closed'
  readonly session: number
}
