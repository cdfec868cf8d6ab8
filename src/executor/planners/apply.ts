import { heap } from '../../core/allocator.js'
import type { Batch, Column } from '../../core/column.js'
import { nullColumn } from '../../core/column-scalars.js'
import { concatBatches, concatColumns } from '../../core/concat.js'
import type { Apply } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { sliceColumn } from '../../core/slice.js'
import { take, takeBatch, takeOrNull } from '../../core/take.js'
import { type Elementwise, reduces, type UserCall } from '../../core/user-function.js'
import { pickColumns } from '../morsel.js'
import { flowOfStream } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { withArena } from '../scratch.js'
import { invert, type KeyPosition, keyColumns, sortRows } from '../sort/order.js'
import { type Batches, groupsBy, inPieces, readColumns } from '../user/feed.js'
import { joinGroups, startGatherer } from '../user/gatherer.js'
import { inputsOf, namesOf, selectRows } from '../user/inputs.js'
import { ColumnList } from './column-list.js'

/** Where a call's inputs are among the columns that were read. */
interface Positions {
  readonly args: readonly number[]
  readonly keys: readonly number[]
  readonly orderBy: readonly KeyPosition[]
}

type Compute = (piece: Batch) => Column | Promise<Column>

function positionsIn(list: ColumnList, { call, partitionBy, orderBy }: Apply): Positions {
  return {
    args: inputsOf(call).map((input) => list.add(input)),
    keys: partitionBy.map((key) => list.add(key)),
    orderBy: orderBy.map((key) => list.addKey(key)),
  }
}

function elementwise(user: Elementwise, { args, filter }: UserCall, at: Positions): Compute {
  const map = user.start(namesOf(args))
  return async (piece) => {
    const inputs = pickColumns(piece, at.args)
    if (filter === undefined) return map(inputs)
    const { values, places } = selectRows(inputs)
    return values.length === 0 ? nullColumn(user.returnType, piece.length) : takeOrNull(await map(values), places)
  }
}

/** How to compute a call piece by piece, where no later row can change a result. */
function streaming(call: UserCall, at: Positions, rows: number | undefined, run: Run): Compute | undefined {
  const { user, args } = call
  if (user.kind === 'elementwise') return elementwise(user, call, at)
  if (user.kind !== 'scan') return undefined
  const [scan, grouping] = [user.start(namesOf(args)), groupsBy(at.keys, run, rows)]
  return (piece) => withArena((arena) => scan(pickColumns(piece, at.args), grouping.add(piece, arena)))
}

type RowsOf = (start: number, end: number) => Column

/** Gives the results for any stretch of the rows, having seen them all. */
async function inGivenOrder(own: UserCall, at: Positions, batches: Batches, rows: number, run: Run): Promise<RowsOf> {
  const compute = streaming(own, at, rows, run)
  if (compute) {
    const parts: Column[] = []
    for await (const part of inPieces(batches, run, compute)) parts.push(part)
    const column = concatColumns(own.field.type, parts)
    return (start, end) => sliceColumn(column, start, end)
  }
  const [gatherer, grouping] = [startGatherer(own, run), groupsBy(at.keys, run, rows)]
  const parts: Int32Array[] = []
  const update = (piece: Batch) =>
    withArena((arena) => {
      const groups = grouping.add(piece, arena)
      gatherer.update(pickColumns(piece, at.args), groups)
      return groups.groups?.slice()
    })
  for await (const groups of inPieces(batches, run, update)) if (groups) parts.push(groups)
  const column = await gatherer.finish(grouping.count())
  if (!reduces(own.user)) return (start, end) => sliceColumn(column, start, end)
  const groups = parts.length > 0 ? joinGroups(parts) : new Int32Array(rows)
  return (start, end) => take(column, groups.subarray(start, end))
}

async function inOwnOrder(own: UserCall, at: Positions, batches: Batch[], rows: number, run: Run): Promise<RowsOf> {
  const all = concatBatches(
    batches[0]!.columns.map(({ type }) => type),
    batches,
  )
  const order = sortRows(keyColumns(all, at.orderBy), rows, rows, heap)
  await run.breathe()
  function* sorted() {
    for (let start = 0; start < rows; start += run.splitRows) {
      yield takeBatch(all, order.subarray(start, start + run.splitRows))
    }
  }
  const column = (await inGivenOrder(own, at, sorted(), rows, run))(0, rows)
  const places = invert(order, 0, heap)
  return (start, end) => take(column, places.subarray(start, end))
}

export const planApply: Planner<Apply> = async (node, run, wanted = fieldsOf(node)) => {
  const { field, user } = node.call
  const kept = wanted.filter(({ id }) => id !== field.id)
  if (kept.length === wanted.length) return run.plan(node.input, wanted)
  const list = new ColumnList()
  const at = positionsIn(list, node)
  const own = list.columns.map((_, position) => position)
  const keptAt = kept.map((each) => list.add(each))
  const { batches, rows } = await readColumns(node.input, list, run)

  const withResult = (batch: Batch, result: Column, began: number): Batch => {
    run.options.stats?.add(node, batch.length, performance.now() - began)
    return { length: batch.length, columns: [...pickColumns(batch, keptAt).columns, result] }
  }

  async function* afterAllRows() {
    const held: Batch[] = []
    let count = 0
    for await (const batch of batches) {
      held.push(batch)
      count += batch.length
    }
    if (count === 0) return
    const began = performance.now()
    const inputs = held.map((batch) => pickColumns(batch, own))
    const rowsOf = await (at.orderBy.length > 0 ? inOwnOrder : inGivenOrder)(node.call, at, inputs, count, run)
    run.options.stats?.add(node, 0, performance.now() - began)
    let start = 0
    for (const batch of held) {
      yield withResult(batch, rowsOf(start, start + batch.length), performance.now())
      start += batch.length
    }
  }

  const compute = at.orderBy.length === 0 ? streaming(node.call, at, rows, run) : undefined
  const onPiece = async (piece: Batch) => {
    const began = performance.now()
    return withResult(piece, await compute!(piece), began)
  }
  // The user sees the batches of `mapBatches`, so their size must not depend on the clock.
  const results = compute
    ? inPieces(batches, run, onPiece, user.name === 'mapBatches' ? run.morselRows : undefined)
    : afterAllRows()
  return flowOfStream([...kept, field], results, run.splitRows, rows)
}
