import { fixedColumn } from '../../core/column.js'
import { type Field, newField } from '../../core/expr.js'
import type { Plan } from '../../core/plan.js'
import { types } from '../../core/types.js'
import { positionsOf } from '../operators/project.js'
import { type Flow, flowOfStream } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { sortFlow } from './sort.js'

/** Appends each row's number, by which an order that partitioning loses can be restored. */
export function numbered(flow: Flow, run: Run): { flow: Flow; row: Field } {
  const row = newField('row', types.float64)
  async function* batches() {
    let next = 0
    for await (const { length, columns } of run.stream(flow)) {
      yield { length, columns: [...columns, fixedColumn(row.type, countFrom(next, length))] }
      next += length
    }
  }
  return { flow: flowOfStream([...flow.fields, row], batches(), run.splitRows, flow.rows), row }
}

function countFrom(first: number, length: number): Float64Array {
  const numbers = new Float64Array(length)
  for (let i = 0; i < length; i++) numbers[i] = first + i
  return numbers
}

/** Orders a flow by some of its fields, which hold row numbers, and drops those. */
export function inRowOrder(flow: Flow, rows: readonly Field[], node: Plan, run: Run): Promise<Flow> {
  const keys = positionsOf(rows, flow.fields).map((position) => ({ position, descending: false, nullsLast: true }))
  const output = flow.fields.filter((field) => !rows.includes(field))
  return sortFlow(flow, { node, run, fields: flow.fields, keys, limit: Infinity }, output, false)
}
