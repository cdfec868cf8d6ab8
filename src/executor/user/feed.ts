import type { Batch } from '../../core/column.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Plan } from '../../core/plan.js'
import { sliceBatch } from '../../core/slice.js'
import type { Groups } from '../../core/user-function.js'
import { Grouper } from '../hash/grouper.js'
import { pickColumns } from '../morsel.js'
import { positionsOf } from '../operators/project.js'
import type { Run } from '../pipeline/run.js'
import type { ColumnList } from '../planners/column-list.js'
import { projected } from '../planners/rowwise.js'
import type { Arena } from '../scratch.js'

export type Batches = AsyncIterable<Batch> | Iterable<Batch>

/** The listed columns of a plan, on the calling thread. Those that are only picked need no trip through the workers. */
export async function readColumns(plan: Plan, list: ColumnList, run: Run) {
  const exprs = list.columns.map(({ expr }) => expr)
  const input = await run.plan(plan, fieldsIn(exprs))
  const { rows } = input
  if (exprs.some(({ kind }) => kind !== 'column')) return { rows, batches: run.stream(projected(input, list.columns)) }
  const positions = positionsOf(list.fields, input.fields)
  async function* picked() {
    for await (const batch of run.stream(input)) yield pickColumns(batch, positions)
  }
  return { rows, batches: picked() }
}

const FIRST_PIECE_ROWS = 256
const PIECE_MS = 8

/**
 * Does some work on each piece of the batches, and lets the event loop turn between pieces. Unless their size is
 * given, pieces grow while they are quick, so that a slow function can be cancelled as soon as a fast one.
 */
export async function* inPieces<Result>(
  batches: Batches,
  run: Run,
  work: (piece: Batch) => Result | Promise<Result>,
  fixedRows?: number,
): AsyncGenerator<Result> {
  let rows = fixedRows ?? Math.min(FIRST_PIECE_ROWS, run.splitRows)
  for await (const batch of batches) {
    for (let start = 0; start < batch.length; ) {
      const piece = sliceBatch(batch, start, Math.min(start + rows, batch.length))
      const began = performance.now()
      const result = await work(piece)
      const ms = performance.now() - began
      if (fixedRows === undefined && ms < PIECE_MS / 2) rows = Math.min(rows * 2, run.splitRows)
      else if (fixedRows === undefined && ms > PIECE_MS * 2 && rows > FIRST_PIECE_ROWS) rows >>= 1
      start += piece.length
      yield result
      await run.breathe()
    }
  }
}

/** Numbers the groups of a stream by the columns at `keys`. */
export function groupsBy(keys: readonly number[], run: Run, expectedRows = 1 << 20) {
  const grouper = keys.length > 0 ? new Grouper(keys.length, expectedRows) : undefined
  run.onClose(() => grouper?.close())
  return {
    /** The numbers last as long as the arena. */
    add(batch: Batch, arena: Arena): Groups {
      return { groups: grouper?.add(pickColumns(batch, keys), arena), count: grouper?.count ?? 1 }
    },
    count: () => grouper?.count ?? 1,
    keys: () => grouper?.keys ?? [],
  }
}
