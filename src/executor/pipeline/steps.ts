import type { Batch } from '../../core/column.js'
import type { Plan } from '../../core/plan.js'
import { buildJoinTable } from '../join/build.js'
import { probeJoin } from '../join/probe.js'
import { aggregate } from '../operators/aggregate.js'
import { explode } from '../operators/explode.js'
import { filter } from '../operators/filter.js'
import { readKeyShare } from '../operators/key-share.js'
import { partitionByHash, readPartitions, readPieces } from '../operators/partition.js'
import { pivot } from '../operators/pivot.js'
import { project } from '../operators/project.js'
import { partitionByRange, sort } from '../sort/operators.js'
import { keepContenders } from '../sort/top-rows.js'
import { joinSpilled } from '../spill/join.js'
import { readSpilled, readSpilledPartitions } from '../spill/read.js'
import { joinSpilledTimeline } from '../spill/timeline.js'
import { runTask } from '../tasks.js'
import { probeAsof, probeIntervals } from '../timeline/probe.js'
import { buildTimeline } from '../timeline/timeline.js'
import {
  backwardWindow,
  numberRows,
  restoreOrder,
  runningWindow,
  window,
  windowOfStretch,
} from '../window/operators.js'
import type { Operator, OperatorContext } from './operator.js'

/** Every operator, by the name under which other threads find it. Options are plain data. */
const OPERATORS = {
  aggregate,
  backwardWindow,
  buildJoinTable,
  buildTimeline,
  explode,
  filter,
  keepContenders,
  numberRows,
  partitionByHash,
  partitionByRange,
  pivot,
  probeAsof,
  probeIntervals,
  probeJoin,
  project,
  restoreOrder,
  runningWindow,
  sort,
  window,
  windowOfStretch,
} satisfies Record<string, (options: never, context: OperatorContext) => Operator>

/** Every way to turn a split into batches. */
const READERS = {
  batches: (_: undefined, split: readonly Batch[]) => split,
  keyShare: readKeyShare,
  partitions: readPartitions,
  task: runTask,
  pieces: readPieces,
  spilled: readSpilled,
  spilledJoin: joinSpilled,
  spilledPartitions: readSpilledPartitions,
  spilledTimeline: joinSpilledTimeline,
} satisfies Record<string, (options: never, split: never) => Iterable<Batch>>

type Operators = typeof OPERATORS
type Readers = typeof READERS

/** Whether a reader may use a batch's memory again for its next one. */
export const reusesMemory = ({ name }: Reader): boolean =>
  name === 'task' || name === 'keyShare' || name === 'spilledJoin' || name === 'spilledTimeline'

export interface Step {
  readonly operator: keyof Operators
  readonly options: unknown
  /** The plan node whose rows this step gives, for a profile. It stays on the calling thread. */
  readonly node?: Plan | undefined
  /** Whether the step gives an intermediate form, so that only its time counts towards the node. */
  readonly partial?: boolean
}

export interface Reader {
  readonly name: keyof Readers
  readonly options: unknown
}

export function step<Name extends keyof Operators>(
  operator: Name,
  options: Parameters<Operators[Name]>[0],
  node?: Plan,
): Step {
  return { operator, options, node }
}

export const asPartial = (whole: Step): Step => ({ ...whole, partial: true })

export function reader<Name extends keyof Readers>(name: Name, options: Parameters<Readers[Name]>[0]): Reader {
  return { name, options }
}

export function createOperator({ operator, options }: Step, context: OperatorContext): Operator {
  return OPERATORS[operator](options as never, context)
}

export function readSplit({ name, options }: Reader, split: unknown): Iterable<Batch> {
  return READERS[name](options as never, split as never)
}
