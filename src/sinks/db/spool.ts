import { SpillingQueue } from '../../connectors/wire/spilling-queue.js'
import type { Batch, Column } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { decodeDictionary } from '../../core/take.js'

/** A column with no more than its own values, since all that it refers to is written with it. */
function alone(column: Column): Column {
  if (column.layout === 'dictionary') return decodeDictionary(column)
  if (column.layout === 'struct') return { ...column, children: column.children.map(alone) }
  if (column.layout !== 'list' && column.layout !== 'bytes') return column
  const copy = concatColumns(column.type, [column])
  return copy.layout === 'list' ? { ...copy, items: alone(copy.items) } : copy
}

/** Runs a query to its end, into a temporary file that has no name, and then lets `use` read the rows. */
export async function spooled<Result>(
  batches: AsyncIterable<Batch>,
  table: string,
  use: (batches: Iterable<Batch>) => Promise<Result>,
): Promise<Result> {
  const queue = new SpillingQueue<Batch>(`the rows for ${table}`)
  function* replay() {
    while (queue.length > 0) yield queue.shift()
  }
  try {
    for await (const { length, columns } of batches) queue.push({ length, columns: columns.map(alone) })
    return await use(replay())
  } finally {
    queue.close()
  }
}
