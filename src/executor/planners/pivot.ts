import { type Batch, type BytesColumn, dictionaryColumn, newDictionary } from '../../core/column.js'
import { columnFromScalars } from '../../core/column-scalars.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Pivot, Unpivot } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { types } from '../../core/types.js'
import { pickColumns } from '../morsel.js'
import { flowOfBatches, flowOfStream, withStep } from '../pipeline/flow.js'
import type { Planner, Run } from '../pipeline/run.js'
import { step } from '../pipeline/steps.js'
import { ColumnList } from './column-list.js'
import { exchangeByHash } from './exchange.js'
import { projected } from './rowwise.js'

async function planColumns(node: Pivot | Unpivot, { columns }: ColumnList, run: Run) {
  return projected(await run.plan(node.input, fieldsIn(columns.map(({ expr }) => expr))), columns)
}

export const planPivot: Planner<Pivot> = async (node, run) => {
  const taken = new ColumnList()
  const index = node.keys.map(({ expr }) => taken.add(expr))
  const on = taken.add(node.on)
  const values = node.columns.map(({ expr }) => taken.add(expr))
  const labels = columnFromScalars(
    node.columns.map(({ label }) => label),
    node.on.type,
  )
  const input = await planColumns(node, taken, run)
  const together =
    node.maintainOrder || index.length === 0 || run.isSmall(input)
      ? flowOfBatches(input.fields, await run.collect(input), Infinity)
      : await exchangeByHash(input, index, node, run)
  return withStep(together, step('pivot', { index, on, labels, values }, node), fieldsOf(node))
}

/** Copies no values: each batch comes out once for each column. */
export const planUnpivot: Planner<Unpivot> = async (node, run) => {
  const taken = new ColumnList()
  const index = node.keys.map(({ expr }) => taken.add(expr))
  const values = node.columns.map(({ expr }) => taken.add(expr))
  const names = columnFromScalars(
    node.columns.map(({ label }) => label),
    types.string,
  )
  const dictionary = newDictionary(names as BytesColumn, true)
  const input = await planColumns(node, taken, run)

  function* stacked(batches: readonly Batch[]): Generator<Batch> {
    for (const [i, position] of values.entries()) {
      for (const batch of batches) {
        const { length, columns } = pickColumns(batch, index)
        const variable = dictionaryColumn(new Int32Array(length).fill(i), dictionary)
        run.options.stats?.add(node, length, 0)
        yield { length, columns: [...columns, variable, batch.columns[position]!] }
      }
    }
  }
  async function* batches() {
    if (node.maintainOrder) yield* stacked(await run.collect(input))
    else for await (const batch of run.stream(input)) yield* stacked([batch])
  }
  return flowOfStream(fieldsOf(node), batches(), run.splitRows, input.rows && input.rows * values.length)
}
