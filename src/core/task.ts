import type { Batch } from './column.js'

/**
 * Work that any thread can do, such as decoding a row group. `src/worker.ts` lists every task, and a thread finds it by
 * its name. Options, pieces and results are plain data, with large arrays in `shared` memory. Options are sent once.
 */
export interface Task<Options = never, Piece = never, Result extends Batch = Batch> {
  readonly name: string
  /** Whether a piece keeps many rows in memory until its results are read, so that few should be under way. */
  readonly hasLargePieces?: boolean
  /** A batch may be in scratch memory, and need last only until the next is asked for. */
  run(options: Options, piece: Piece): Iterable<Result>
}

/** A task with its pieces. Results come in the order of the pieces, which are taken only a little ahead of them. */
export interface Job<Result extends Batch = Batch> {
  readonly task: Task<never, never, Result>
  readonly options: unknown
  readonly pieces: Iterable<unknown> | AsyncIterable<unknown>
  /** About how many rows there are in all. Few stay on the calling thread. */
  readonly rows: number | undefined
}

export function job<Options, Piece, Result extends Batch>(
  task: Task<Options, Piece, Result>,
  options: Options,
  pieces: Iterable<Piece> | AsyncIterable<Piece>,
  rows: number | undefined,
): Job<Result> {
  return { task, options, pieces, rows }
}
