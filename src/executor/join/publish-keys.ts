import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { type AggregateCall, type Field, newField } from '../../core/expr.js'
import { MAX_LISTED_KEYS } from '../../core/join-keys.js'
import type { Aggregate, JoinKey, Plan } from '../../core/plan.js'
import { passThrough } from '../../core/plan-tree.js'
import { type Scalar, sortedDistinct } from '../../core/scalar.js'
import type { Table } from '../../core/source.js'
import { isNested, types } from '../../core/types.js'
import { batchOf } from '../morsel.js'
import type { Run } from '../pipeline/run.js'
import type { JoinTable } from './build.js'

/** This many values are listed between two turns of the event loop. */
const LISTED_AT_ONCE = 2048

/** Tells the scans on the other side of a join which values one key column holds. */
export async function publishKeys(key: JoinKey, column: Column, table: JoinTable, run: Run): Promise<void> {
  const { joinKeys } = run
  const slot = key.slot!
  if (key.worthSending === undefined) {
    // No source waits for them, so they are listed only for a debug listener.
    if (table.keyCount > MAX_LISTED_KEYS) return joinKeys.publish(slot, undefined)
    return joinKeys.publishValues(slot, () => listKeys(column, table))
  }
  if (table.keyCount <= LISTED_AT_ONCE) {
    const values = listKeys(column, table)
    return values.length > key.worthSending
      ? joinKeys.publish(slot, undefined)
      : joinKeys.publishValues(slot, () => values)
  }
  if (isNested(column.type)) return joinKeys.publish(slot, undefined)

  const field = newField('key', column.type)
  const distinct = grouped(scanOf(column, field), [field], [])
  // With a single key, the join has counted the distinct values already.
  const isComposite = table.filters.length > 1
  const [count, least, greatest] = await summaryOf(isComposite ? distinct : distinct.input, field, run)
  const keyCount = Math.min(Number(count), table.keyCount)
  if (keyCount > MAX_LISTED_KEYS) return joinKeys.publishRange(slot, least!, greatest!)
  if (keyCount > key.worthSending) return joinKeys.publish(slot, undefined)
  const sorted: Plan = { kind: 'sort', input: distinct, keys: [{ expr: field, descending: false, nullsLast: false }] }
  const values = await valuesIn(await run.aside(sorted), run)
  joinKeys.publishValues(slot, () => values)
}

function listKeys(column: Column, { keyCount, buckets }: JoinTable): Scalar[] {
  const keyAt = (_: unknown, key: number) =>
    scalarAt(column, buckets === undefined ? key : buckets.rows[buckets.starts[key]!]!)
  return sortedDistinct(Array.from({ length: keyCount }, keyAt))
}

function scanOf(column: Column, field: Field): Plan {
  const table: Table = {
    name: 'join keys',
    columns: [field],
    ordered: false,
    estimatedRows: column.length,
    grade: () => ({ match: 'unsupported', reason: 'the rows are in memory' }),
    scan: () => [batchOf([column])],
  }
  return { kind: 'scan', table, fields: [field], filters: [], keepOrder: false }
}

function grouped(input: Plan, keys: readonly Field[], calls: readonly AggregateCall[]): Aggregate {
  return { kind: 'aggregate', input, keys: keys.map(passThrough), calls, maintainOrder: false }
}

/** The count, the least and the greatest of a field's values. */
async function summaryOf(input: Plan, field: Field, run: Run): Promise<Scalar[]> {
  const calls = (['count', 'min', 'max'] as const).map(
    (fn): AggregateCall => ({
      field: newField(fn, fn === 'count' ? types.int64 : field.type),
      fn,
      args: [field],
      options: undefined,
    }),
  )
  const [row] = await run.aside(grouped(input, [], calls))
  return row!.columns.map((column) => scalarAt(column, 0))
}

async function valuesIn(batches: readonly Batch[], run: Run): Promise<Scalar[]> {
  const values: Scalar[] = []
  for (const { columns, length } of batches) {
    for (let row = 0; row < length; row++) {
      if (row % LISTED_AT_ONCE === 0) await run.breathe()
      const value = scalarAt(columns[0]!, row)
      if (value !== null) values.push(value)
    }
  }
  return values
}
