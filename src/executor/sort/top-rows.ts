import type { Allocator } from '../../core/allocator.js'
import type { Batch } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { allOf, anyOf, call, type Expr, FALSE, type Field, literal, newField, TRUE } from '../../core/expr.js'
import { sliceBatch } from '../../core/slice.js'
import { rowNumbers, takeBatch, takeInt32 } from '../../core/take.js'
import { isNested, types } from '../../core/types.js'
import { compileFilter } from '../compile/index.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { RowBuffer } from '../pipeline/row-buffer.js'
import { Arena } from '../scratch.js'
import { inOwnPositions, type KeyPosition, keyColumns, sortRows } from './order.js'

/** Keys past these are left to the sort, which keeps the filter small. */
const MAX_FILTERED_KEYS = 4

/** Holds for every row that sorts before the last of `best`, whose columns are the keys. For a tie it is `onTie`. */
function beats(best: Batch, keys: readonly KeyPosition[], fields: readonly Field[], onTie: Expr): Expr {
  const from = (index: number): Expr => {
    if (index === keys.length) return onTie
    const { descending, nullsLast } = keys[index]!
    const field = fields[index]!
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

const turnedRound = (key: KeyPosition): KeyPosition => ({
  ...key,
  descending: !key.descending,
  nullsLast: !key.nullsLast,
})

type Selection = ReturnType<typeof compileFilter>

export interface ContenderOptions {
  readonly input: readonly Field[]
  readonly keys: readonly KeyPosition[]
  readonly limit: number
  readonly fromEnd: boolean
}

/**
 * Drops rows that cannot be among the first `limit`, since this thread has seen that many that sort before them.
 * A thread sees its splits in order, so a tie goes to the rows that it has seen. Equal rows keep their order.
 * With `fromEnd` it keeps the last rows: the keys are turned round, and a tie goes to the later row.
 */
export function keepContenders(options: ContenderOptions, { morselRows }: OperatorContext): Operator {
  const { input, limit, fromEnd } = options
  const keys = fromEnd ? options.keys.map(turnedRound) : options.keys
  const positions = keys.map((key) => key.position)
  const ownKeys = inOwnPositions(keys)
  const fields = positions.map((position) => newField('key', input[position]!.type))
  const seen = new RowBuffer()
  const working = new Arena()
  let select: Selection | undefined

  const firstRows = (batch: Batch, memory?: Allocator) =>
    sortRows(keyColumns(batch, ownKeys), batch.length, limit, memory)

  function tighten(): void {
    const candidates = seen.joined()
    const best = takeBatch(candidates, firstRows(candidates))
    seen.clear()
    seen.add(best)
    select = compileFilter(beats(best, keys, fields, fromEnd ? TRUE : FALSE), fields)
  }

  /** Where rows keep getting better, as on input in reverse order, the last of a batch rule out nearly all before them. */
  function lookAhead(keyBatch: Batch): Selection {
    const last = sliceBatch(keyBatch, keyBatch.length - limit, keyBatch.length)
    return compileFilter(beats(takeBatch(last, firstRows(last)), keys, fields, TRUE), fields)
  }

  /** Takes a morsel of the key columns, and those of its rows that passed a filter. */
  function contendersIn(morsel: Batch, passing: Int32Array): Int32Array {
    let rows = passing
    if (rows.length === 0) return rows
    if (rows.length > limit) {
      if (fromEnd) rows = rows.slice().reverse()
      const passed = rows.length === morsel.length && !fromEnd ? morsel : takeBatch(morsel, rows, working)
      rows = takeInt32(rows, firstRows(passed, working), working)
      if (fromEnd) rows.reverse()
    }
    seen.add(takeBatch(morsel, rows))
    if (seen.rows >= (select === undefined ? limit : limit * 2)) tighten()
    return rows
  }

  return {
    // Most morsels have no contender, so only the keys are cut into morsels.
    whole: true,
    *push(batch, arena) {
      const keyBatch = pickColumns(batch, positions)
      let ahead: Selection | undefined
      for (let start = 0; start < batch.length; start += morselRows) {
        working.release()
        const end = Math.min(start + morselRows, batch.length)
        const morsel = sliceBatch(keyBatch, start, end)
        const isCrowded = (rows: Int32Array) => rows.length > Math.max(limit, morsel.length / 2)
        let passing = select?.(morsel, working) ?? rowNumbers(morsel.length, 0, working)
        if (select !== undefined && isCrowded(passing)) {
          ahead ??= lookAhead(keyBatch)
          const fewer = ahead(morsel, working)
          if (fewer.length < passing.length) passing = fewer
        }
        const rows = contendersIn(morsel, passing)
        if (rows.length > 0) yield takeBatch(sliceBatch(batch, start, end), rows, arena)
      }
    },
    close() {
      seen.clear()
      working.release()
    },
  }
}
