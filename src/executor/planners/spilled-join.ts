import type { Field } from '../../core/expr.js'
import type { Join, Plan } from '../../core/plan.js'
import type { ProbeMode } from '../join/probe.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, withStep } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { type Reader, reader, step } from '../pipeline/steps.js'
import { partitionsFor, splitsOfPartitions } from '../spill/partitions.js'
import type { SpilledPartitions } from '../spill/read.js'
import { COPIED, Store } from '../spill/store.js'
import { type Keyed, spillByHash, spillByHashAgain } from './exchange.js'
import { inRowOrder, numbered } from './row-numbers.js'

/** How the probe side's rows come out, and which build rows follow them. */
export interface Roles {
  readonly mode: ProbeMode
  readonly after?: 'matched' | 'unmatched'
}

/** One input of a join, with its keys computed. */
export interface Side {
  readonly flow: Flow
  readonly keys: readonly Field[]
  readonly output: readonly Field[]
}

const columnsOf = ({ flow, keys, output }: Side) => ({
  keys: positionsOf(keys, flow.fields),
  output: positionsOf(output, flow.fields),
  types: output.map(({ type }) => type),
})

/** A join whose sides are partitioned alike. */
interface PartitionedJoin {
  /** The side that is held, and then the one that streams past it. */
  readonly inputs: readonly [Keyed, Keyed]
  /** The size of the held side. */
  readonly bytes: number
  readonly fields: readonly Field[]
  readerOf(partitions: SpilledPartitions): Reader
}

/** Partitions both sides on disk by their keys, so that each thread joins one partition at a time. */
export async function joinOnDisk(
  { inputs, bytes, fields, readerOf }: PartitionedJoin,
  node: Plan,
  run: Run,
): Promise<Flow> {
  const store = await new Store(run, node, COPIED).spill()
  const hasKeys = inputs[0].keys.length > 0
  // A table takes about as much again as its rows.
  const first = await spillByHash(inputs, { count: hasKeys ? partitionsFor(bytes * 2, run) : 1 }, store, node)
  const again = hasKeys ? spillByHashAgain(inputs, store, node, run) : undefined
  const { partitions, splits, rows } = await splitsOfPartitions(first, again, run)
  // Keys may match any number of times, so the rows must not pass for few.
  const expected = rows > run.splitRows ? rows : undefined
  const flow = store.releasedAfter({
    fields,
    reader: readerOf(partitions),
    splits,
    steps: [],
    rows: expected,
    serial: false,
  })
  // A profile counts rows at a step.
  return run.options.stats ? withStep(flow, step('project', { input: fields, exprs: fields }, node)) : flow
}

function joinByPartition(build: Side, bytes: number, probe: Side, { mode, after }: Roles, node: Join, run: Run) {
  const options = {
    build: columnsOf(build),
    probe: columnsOf(probe),
    mode,
    after,
    nullsEqual: node.nullsEqual,
    blockBytes: run.budget.partitionBytes,
    morselRows: run.morselRows,
  }
  const inputs = [
    { flow: build.flow, keys: options.build.keys },
    { flow: probe.flow, keys: options.probe.keys },
  ] as const
  const readerOf = (partitions: SpilledPartitions) => reader('spilledJoin', { ...partitions, ...options })
  return joinOnDisk({ inputs, bytes, fields: [...probe.output, ...build.output], readerOf }, node, run)
}

function withRowNumbers(side: Side, run: Run): Side {
  const { flow, row } = numbered(side.flow, run)
  return { ...side, flow, output: [...side.output, row] }
}

/** Joins a build side of `bytes` that did not fit in memory. Where order is kept, the probe side is the left one. */
export async function spilledJoin(build: Side, bytes: number, probe: Side, roles: Roles, node: Join, run: Run) {
  if (!node.maintainOrder) return joinByPartition(build, bytes, probe, roles, node, run)
  const left = withRowNumbers(probe, run)
  const right = roles.after ? withRowNumbers(build, run) : build
  const rows = (roles.after ? [left, right] : [left]).map(({ output }) => output.at(-1)!)
  return inRowOrder(await joinByPartition(right, bytes, left, roles, node, run), rows, node, run)
}
