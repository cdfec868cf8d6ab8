import { type Allocator, heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import type { ListColumn } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import { takeBatch, takeOrNull } from '../../core/take.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'

export interface ExplodeOptions {
  readonly lists: readonly { readonly name: string; readonly position: number }[]
  /** The positions of the columns to repeat. The items follow them. */
  readonly output: readonly number[]
}

const sizeAt = ({ offsets, validity }: ListColumn, row: number): number =>
  isValid(validity, row) ? offsets[row + 1]! - offsets[row]! : 0

export function explode({ lists, output }: ExplodeOptions, { morselRows }: OperatorContext): Operator {
  function checkSizes(columns: readonly ListColumn[]): void {
    for (let i = 1; i < columns.length; i++) {
      for (let row = 0; row < columns[0]!.length; row++) {
        if (sizeAt(columns[0]!, row) === sizeAt(columns[i]!, row)) continue
        fail(
          'INVALID_VALUE',
          `explode found a row with ${sizeAt(columns[0]!, row)} items in "${lists[0]!.name}" and ` +
            `${sizeAt(columns[i]!, row)} in "${lists[i]!.name}". Explode them one after the other to get every pair.`,
        )
      }
    }
  }

  return {
    *push(batch, arena) {
      const columns = lists.map(({ position }) => batch.columns[position] as ListColumn)
      checkSizes(columns)
      const cursor = { row: 0, rank: 0 }
      // One morsel can hold any number of items, and the arena is not released meanwhile.
      for (let round = 0; cursor.row < batch.length; round++) {
        const memory = round < 8 ? arena : heap
        const ranks = memory.allocate(Int32Array, morselRows)
        const rows = nextRows(columns[0]!, cursor, ranks, memory)
        const items = columns.map((list) => takeOrNull(list.items, itemsAt(list, rows, ranks, memory), memory))
        const repeated = takeBatch(pickColumns(batch, output), rows, memory)
        yield { length: rows.length, columns: [...repeated.columns, ...items] }
      }
    },
  }
}

/** The row of each item from the cursor on. `ranks` gets its place in its list, or -1 for a list without items. */
function nextRows(list: ListColumn, cursor: { row: number; rank: number }, ranks: Int32Array, memory: Allocator) {
  const rows = memory.allocate(Int32Array, ranks.length)
  let { row, rank } = cursor
  let count = 0
  for (; row < list.length && count < rows.length; count++) {
    const size = sizeAt(list, row)
    rows[count] = row
    ranks[count] = size === 0 ? -1 : rank
    if (++rank < size) continue
    row++
    rank = 0
  }
  cursor.row = row
  cursor.rank = rank
  return rows.subarray(0, count)
}

function itemsAt({ offsets }: ListColumn, rows: Int32Array, ranks: Int32Array, memory: Allocator): Int32Array {
  const items = memory.allocate(Int32Array, rows.length)
  for (let i = 0; i < rows.length; i++) items[i] = ranks[i]! < 0 ? -1 : offsets[rows[i]!]! + ranks[i]!
  return items
}
