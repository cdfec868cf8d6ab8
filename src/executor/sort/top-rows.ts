import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { allOf, anyOf, call, type Expr, FALSE, type Field, literal, TRUE } from '../../core/expr.js'
import { takeBatch } from '../../core/take.js'
import { isNested, types } from '../../core/types.js'
import { compileFilter } from '../compile/index.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator } from '../pipeline/operator.js'
import { RowBuffer } from '../pipeline/row-buffer.js'
import { inOwnPositions, type KeyPosition, keyColumns, sortRows } from './order.js'

/** Keys past these are left to the sort, which keeps the filter small. */
const MAX_FILTERED_KEYS = 4

/** Holds for every row that sorts strictly before the last of `best`, whose columns are the keys. */
function beats(best: Batch, keys: readonly KeyPosition[], fields: readonly Field[]): Expr {
  const from = (index: number): Expr => {
    if (index === keys.length) return FALSE
    const { position, descending, nullsLast } = keys[index]!
    const field = fields[position]!
    if (index === MAX_FILTERED_KEYS || isNested(field.type)) return TRUE
    const value = scalarAt(best.columns[index]!, best.length - 1)
    const isNull = call('isNull', [field], types.boolean)
    const compare = (fn: 'lt' | 'gt' | 'eq') => call(fn, [field, literal(value, field.type)], types.boolean)
    const before =
      value === null
        ? nullsLast
          ? [call('isNotNull', [field], types.boolean)]
          : []
        : [compare(descending ? 'gt' : 'lt'), ...(nullsLast ? [] : [isNull])]
    const rest = from(index + 1)
    return anyOf(rest === FALSE ? before : [...before, allOf([value === null ? isNull : compare('eq'), rest])])
  }
  return from(0)
}

export interface ContenderOptions {
  readonly input: readonly Field[]
  readonly keys: readonly KeyPosition[]
  readonly limit: number
}

/**
 * Drops rows that cannot be among the first `limit`, since this thread has seen that many that sort before them.
 * A thread sees its splits in order, so a tie goes to the rows that it has seen. Equal rows keep their order.
 */
export function keepContenders({ input, keys, limit }: ContenderOptions): Operator {
  const positions = keys.map((key) => key.position)
  const seen = new RowBuffer()
  let select: ReturnType<typeof compileFilter> | undefined

  const firstRows = (batch: Batch, by: readonly KeyPosition[], memory?: Allocator): Batch =>
    takeBatch(batch, sortRows(keyColumns(batch, by), batch.length, limit, memory), memory)

  function tighten(): void {
    const best = firstRows(seen.joined(), inOwnPositions(keys))
    seen.clear()
    seen.add(best)
    select = compileFilter(beats(best, keys, input), input)
  }

  return {
    push(batch, arena) {
      const rows = select?.(batch, arena)
      if (rows?.length === 0) return NOTHING
      const passed = rows === undefined || rows.length === batch.length ? batch : takeBatch(batch, rows, arena)
      const contenders = passed.length > limit ? firstRows(passed, keys, arena) : passed
      seen.add(pickColumns(contenders, positions))
      if (seen.rows >= (select === undefined ? limit : limit * 2)) tighten()
      return [contenders]
    },
    close: () => seen.clear(),
  }
}
