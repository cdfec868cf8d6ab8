import { heap } from '../../core/allocator.js'
import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import { formatScalar } from '../../core/scalar-text.js'
import { take, takeOrNull } from '../../core/take.js'
import { groupRows, indexKeys, KeyFinder } from '../hash/grouper.js'
import { batchOf, forEachMorsel, pickColumns } from '../morsel.js'
import { NOTHING, type Operator } from '../pipeline/operator.js'
import { RowBuffer } from '../pipeline/row-buffer.js'
import type { Arena } from '../scratch.js'

/** Numbers are positions among the input's columns. */
export interface PivotOptions {
  readonly index: readonly number[]
  readonly on: number
  /** The label of each output, and the column that it takes its values from. */
  readonly labels: Column
  readonly values: readonly number[]
}

/** Each split must hold all the rows of its index values. Takes time for each cell, however many outputs there are. */
export function pivot(options: PivotOptions): Operator {
  const buffer = new RowBuffer()
  return {
    whole: true,
    push(batch) {
      buffer.add(batch)
      return NOTHING
    },
    *endSplit() {
      if (buffer.rows > 0) yield spread(buffer.joined(), options)
      buffer.clear()
    },
    close: () => buffer.clear(),
  }
}

function spread(batch: Batch, { index, on, labels, values }: PivotOptions): Batch {
  const keys = pickColumns(batch, index).columns
  const { groups, count } = groupRows(keys, batch.length)
  const firstRows = new Int32Array(count)
  for (let row = batch.length - 1; row >= 0; row--) firstRows[groups[row]!] = row
  const columns = keys.map((key) => take(key, firstRows))
  if (values.length === 0) return { length: count, columns }

  const known = indexKeys(batchOf([labels]), heap)
  const finder = new KeyFinder(known.index)
  const cells = Array.from({ length: known.count }, () => new Int32Array(count).fill(-1))
  const fill = (morsel: Batch, start: number, arena: Arena) => {
    const repeated = fillCells(cells, finder.find(morsel, arena), groups, start)
    if (repeated < 0) return
    const show = (column: Column) => formatScalar(scalarAt(column, repeated), column.type)
    fail(
      'INVALID_VALUE',
      `pivot found several rows for ${show(batch.columns[on]!)} at the index (${keys.map(show).join(', ')}). ` +
        'Pass "aggregate" to combine them.',
    )
  }
  try {
    forEachMorsel(pickColumns(batch, [on]), fill)
  } finally {
    finder.close()
  }
  const outputs = values.map((position, i) => takeOrNull(batch.columns[position]!, cells[known.groups[i]!]!))
  return { length: count, columns: [...columns, ...outputs] }
}

/** Notes each row in its cell. Gives the first row whose cell is taken, or -1. */
function fillCells(cells: readonly Int32Array[], labels: Int32Array, groups: Int32Array, start: number): number {
  for (let i = 0, row = start; i < labels.length; i++, row++) {
    if (labels[i]! < 0) continue
    const column = cells[labels[i]!]!
    if (column[groups[row]!]! >= 0) return row
    column[groups[row]!] = row
  }
  return -1
}
