import { heap } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { nullColumn } from '../../core/column-scalars.js'
import type { AsofJoin, IntervalJoin } from '../../core/plan.js'
import type { DataType } from '../../core/types.js'
import { pickColumns } from '../morsel.js'
import { probeAsof, probeIntervals, type TimelineProbe } from '../timeline/probe.js'
import { type TimelineOptions, timelineOf } from '../timeline/timeline.js'
import { pushThrough } from './join.js'
import { piecesOf, readBatch, readInTurn, type SpilledPartitions, type SpilledRange } from './read.js'

export type Matching =
  Pick<AsofJoin, 'kind' | 'strategy' | 'tolerance'> | Pick<IntervalJoin, 'kind' | 'how' | 'matches'>

export interface SpilledTimelineOptions extends SpilledPartitions {
  readonly building: TimelineOptions
  /** The positions and types of the right columns to give. */
  readonly payload: readonly number[]
  readonly types: readonly DataType[]
  readonly left: Omit<TimelineProbe, 'timeline' | 'payload'>
  readonly matching: Matching
  readonly morselRows: number
}

/** An as-of or interval join of some partitions: the right side's rows, and then the left's. */
export function* joinSpilledTimeline(
  options: SpilledTimelineOptions,
  [index, from, to]: SpilledRange,
): Generator<Batch> {
  const { matching, morselRows } = options
  const [right, left] = options.partitionings[index]!.map((chunks) => piecesOf(chunks, from, to))
  if (left!.length === 0) return
  const batches = readInTurn(left!, options)
  if (right!.length === 0) {
    if (matching.kind === 'intervalJoin' && matching.how === 'inner') return
    for (const batch of batches) {
      const { length, columns } = pickColumns(batch, options.left.output)
      yield { length, columns: [...columns, ...options.types.map((type) => nullColumn(type, length))] }
    }
    return
  }
  const rows = readBatch(right!)
  const timeline = timelineOf(rows, options.building, heap)
  const probe = { ...options.left, timeline, payload: pickColumns(rows, options.payload) }
  const operator =
    matching.kind === 'asofJoin'
      ? probeAsof({ ...probe, ...matching })
      : probeIntervals({ ...probe, ...matching }, { output: heap, morselRows })
  yield* pushThrough(operator, batches, morselRows)
}
