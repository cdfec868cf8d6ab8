import type { Field } from '../../core/expr.js'
import type { Join } from '../../core/plan.js'
import type { ProbeMode } from '../join/probe.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, withStep } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { reader, step } from '../pipeline/steps.js'
import { partitionsFor, splitsOfPartitions } from '../spill/partitions.js'
import { COPIED, Store } from '../spill/store.js'
import { spillByHash, spillByHashAgain } from './exchange.js'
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

/** Partitions both sides on disk by their keys, so that each thread joins one partition at a time. */
async function joinByPartition(build: Side, bytes: number, probe: Side, roles: Roles, node: Join, run: Run) {
  const store = await new Store(run, node, COPIED).spill()
  const inputs = [build, probe].map((side) => ({ flow: side.flow, keys: columnsOf(side).keys }))
  const hasKeys = node.keys.length > 0
  // A table takes about as much again as its rows.
  const first = await spillByHash(inputs, { count: hasKeys ? partitionsFor(bytes * 2, run) : 1 }, store, node)
  const again = hasKeys ? spillByHashAgain(inputs, store, node, run) : undefined
  const { partitions, splits, rows } = await splitsOfPartitions(first, again, run)
  const joining = reader('spilledJoin', {
    ...partitions,
    build: columnsOf(build),
    probe: columnsOf(probe),
    mode: roles.mode,
    after: roles.after,
    nullsEqual: node.nullsEqual,
    blockBytes: run.budget.partitionBytes,
    morselRows: run.morselRows,
  })
  const fields = [...probe.output, ...build.output]
  // Keys may match any number of times, so the rows must not pass for few.
  const expected = rows > run.splitRows ? rows : undefined
  const flow = store.releasedAfter({ fields, reader: joining, splits, steps: [], rows: expected, serial: false })
  // A profile counts rows at a step.
  return run.options.stats ? withStep(flow, step('project', { input: fields, exprs: fields }, node)) : flow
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
