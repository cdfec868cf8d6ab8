import { shared } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { type Expr, type Field, literal, newField } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Join, JoinKind, Plan } from '../../core/plan.js'
import { fieldsOf, inputsOf, passThrough } from '../../core/plan-tree.js'
import { nodesOf } from '../../core/tree.js'
import type { JoinTable } from '../join/build.js'
import { buildRowsByMatch } from '../join/leftovers.js'
import { publishKeys, publishSpilled } from '../join/publish-keys.js'
import { pickColumns } from '../morsel.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, flowOfBatches, flowOfStream, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { asPartial, step } from '../pipeline/steps.js'
import { readAhead } from '../read-ahead.js'
import { INDEXED, Store } from '../spill/store.js'
import { projected } from './rowwise.js'
import { type Roles, type Side, spilledJoin } from './spilled-join.js'

const INNER: Roles = { mode: 'inner' }
const KEEP_PROBE: Roles = { mode: 'outer' }
const KEEP_BUILD: Roles = { mode: 'inner', after: 'unmatched' }
const KEEP_BOTH: Roles = { mode: 'outer', after: 'unmatched' }

/** By join kind and build side. */
const ROLES: Record<JoinKind, Record<Join['build'], Roles>> = {
  inner: { left: INNER, right: INNER },
  cross: { left: INNER, right: INNER },
  left: { left: KEEP_BUILD, right: KEEP_PROBE },
  right: { left: KEEP_PROBE, right: KEEP_BUILD },
  full: { left: KEEP_BOTH, right: KEEP_BOTH },
  semi: { left: { mode: 'mark', after: 'matched' }, right: { mode: 'semi' } },
  anti: { left: { mode: 'mark', after: 'unmatched' }, right: { mode: 'anti' } },
}

const keepsProbe = ({ mode }: Roles): boolean => mode === 'outer' || mode === 'anti'

/** A side that has run. Its flow is one split, unless it has spilled. */
interface Held extends Side {
  readonly store: Store
}

interface Built {
  readonly rows: Batch
  readonly table: JoinTable
}

interface Context {
  readonly node: Join
  readonly wanted: readonly Field[]
  readonly run: Run
}

function among(fields: readonly Field[], plan: Plan): Field[] {
  const ids = new Set(fieldsOf(plan).map((field) => field.id))
  return fields.filter((field) => ids.has(field.id))
}

async function planSide(side: Join['build'], { node, wanted, run }: Context): Promise<Side> {
  const exprs: Expr[] = node.keys.map((key) => key[side])
  const output = among(wanted, node[side])
  const flow = await run.plan(node[side], fieldsIn([...output, ...exprs]))
  const keys = exprs.map((expr) => (expr.kind === 'column' ? expr : newField('key', expr.type)))
  const computed = keys.flatMap((field, i) => (field === exprs[i] ? [] : [{ field, expr: exprs[i]! }]))
  const plain = fieldsIn([...output, ...exprs.filter((expr) => expr.kind === 'column')])
  return { flow: projected(flow, [...plain.map(passThrough), ...computed]), keys, output }
}

async function materialize(side: Side, { node, run }: Context): Promise<Held> {
  const { fields } = side.flow
  const store = await new Store(run, node, INDEXED).fill(side.flow)
  return {
    ...side,
    store,
    flow: store.hasSpilled ? store.drain(fields) : flowOfBatches(fields, store.batches, Infinity),
  }
}

/** What a side's rows become when the other has none. */
function alone({ flow, output }: Side, absent: readonly Field[], node: Join): Flow {
  const nulls = absent.map((field) => ({ field, expr: literal(null, field.type) }))
  return projected(flow, [...output.map(passThrough), ...nulls], node)
}

const expectedRowsOf = (plan: Plan): number =>
  [...nodesOf([plan], inputsOf)].reduce(
    (most, node) => Math.max(most, node.kind === 'scan' ? (node.table.estimatedRows ?? 0) : 0),
    1,
  )

async function buildTable({ flow, keys }: Side, node: Join, run: Run): Promise<Built> {
  const expectedProbes = expectedRowsOf(node)
  const worthFiltering = expectedProbes > run.morselRows && flow.rows! < expectedProbes / 2
  const filtered = node.keys.map(({ slot }) => slot !== undefined && worthFiltering)
  const options = { keys: positionsOf(keys, flow.fields), filtered, expectedProbes }
  const [built] = await run.collect<JoinTable>(withStep(flow, asPartial(step('buildJoinTable', options, node))))
  return { rows: built!, table: built!.tag! }
}

function probed(build: Side, { rows, table }: Built, probe: Side, roles: Roles, node: Join, run: Run): Flow {
  const { mode, after } = roles
  const payload = pickColumns(rows, positionsOf(build.output, build.flow.fields))
  const matched = after && shared.allocate(Uint8Array, table.keyCount)
  const keys = positionsOf(probe.keys, probe.flow.fields)
  const output = positionsOf(probe.output, probe.flow.fields)
  const fields = [...probe.output, ...build.output]
  const probing = step('probeJoin', { table, payload, keys, output, mode, nullsEqual: node.nullsEqual, matched }, node)
  const fanOut = mode === 'inner' || mode === 'outer' ? Math.ceil(rows.length / table.keyCount) : 1
  const flow = { ...withStep(probe.flow, probing, fields), rows: probe.flow.rows && probe.flow.rows * fanOut }
  if (matched === undefined) return flow

  async function* thenBuildRows() {
    yield* run.stream(flow)
    const types = probe.output.map((field) => field.type)
    for (const batch of buildRowsByMatch(table, payload, matched!, after === 'matched', types, run.splitRows)) {
      run.options.stats?.add(node, batch.length, 0)
      yield batch
    }
  }
  const expected = mode === 'mark' ? rows.length : flow.rows && flow.rows + rows.length
  return flowOfStream(fields, thenBuildRows(), run.splitRows, expected)
}

/** Joins a side that has run with the other, which is not opened if it cannot matter. */
async function hashJoin(
  build: Held,
  roles: Roles,
  openProbe: (built: Built | undefined) => Side | Promise<Side>,
  { node, wanted, run }: Context,
): Promise<Flow> {
  const { store } = build
  if (store.hasSpilled) return spilledJoin(build, store.spilledBytes, await openProbe(undefined), roles, node, run)
  if (build.flow.rows !== 0) {
    const built = await buildTable(build, node, run)
    store.batches = []
    return store.releasedAfter(probed(build, built, await openProbe(built), roles, node, run))
  }
  return keepsProbe(roles)
    ? alone(await openProbe(undefined), build.output, node)
    : flowOfBatches(wanted, [], run.splitRows)
}

async function sendKeys(build: Held, built: Built | undefined, { node, run }: Context): Promise<void> {
  const positions = positionsOf(build.keys, build.flow.fields)
  for (const [i, key] of node.keys.entries()) {
    const { slot } = key
    if (slot === undefined) continue
    const column = built?.rows.columns[positions[i]!]
    if (build.store.hasSpilled) {
      const { pieces } = build.store
      const nullMatches = node.nullsEqual && pieces.some(({ columns }) => columns[positions[i]!]!.validity)
      if (nullMatches) run.joinKeys.publish(slot, undefined)
      else await publishSpilled(key, pieces, positions[i]!, run)
    } else if (built === undefined || column === undefined) {
      run.joinKeys.publishValues(slot, () => [])
    } else if (node.nullsEqual && column.validity !== undefined) {
      // A filter by keys need not keep a null, which would be a match here.
      run.joinKeys.publish(slot, undefined)
    } else {
      await publishKeys(key, column, built.table, run)
      const filter = built.table.filters[i]
      if (filter !== undefined) run.keyFilters.set(slot, filter)
    }
  }
}

export const planJoin: Planner<Join> = async (node, run, wanted = fieldsOf(node)) => {
  const context = { node, wanted, run }
  const second = node.build === 'left' ? 'right' : 'left'
  const takesKeys = node.keys.some(({ worthSending }) => worthSending !== undefined)
  const discardSecond = takesKeys ? undefined : readAhead(node[second], [node[node.build]], run)
  const first = await materialize(await planSide(node.build, context), context)
  if (first.flow.rows === 0 && !keepsProbe(ROLES[node.how][node.build])) discardSecond?.()
  const openSecond = async (built: Built | undefined) => {
    await sendKeys(first, built, context)
    return planSide(second, context)
  }
  if (!node.maintainOrder || node.build === 'right' || first.flow.rows === 0) {
    return hashJoin(first, ROLES[node.how][node.build], openSecond, context)
  }
  // Rows come in the probe side's order, so the left side, which ran first only for its keys, probes after all.
  const built = first.store.hasSpilled ? undefined : await buildTable(first, node, run)
  const right = await materialize(await openSecond(built), context)
  const openLeft = () => ({ ...first, flow: first.store.drain(first.flow.fields) })
  return hashJoin(right, ROLES[node.how].right, openLeft, context)
}
