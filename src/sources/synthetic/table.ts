import { setImmediate } from 'node:timers/promises'
import { floorDivMod } from '../../core/calendar.js'
import type { Batch, Column } from '../../core/column.js'
import { throwIfCancelled } from '../../core/errors.js'
import { allOf, type Expr, isCall } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { ScanContext, ScanRequest, Table } from '../../core/source.js'
import { type NamedType, types } from '../../core/types.js'
import { columnTestOf } from '../../pushdown/analysis/column-test.js'
import { valueSetOf } from '../../pushdown/analysis/ranges.js'
import { contains, including, intersection, type ValueSet, valueSet } from '../../pushdown/analysis/value-set.js'
import { outcomesOf } from '../../pushdown/analysis/weaken.js'

/** A column whose value depends only on the number of its row. */
export interface GeneratedColumn extends NamedType {
  make(rows: Float64Array): Column
  /** Set where it is `first + step * block` on all rows of a block. */
  readonly byBlock?: { readonly first: bigint; readonly step: bigint } | undefined
  /** Set where it goes through these values again and again, starting anew with each block. */
  readonly cycle?: readonly string[] | undefined
}

/** The rows come in blocks, such as chunks or days. */
export interface Blocks {
  readonly count: number
  /** The first row of a block. That of block `count` is the number of rows. */
  startOf(block: number): number
}

const BATCH_ROWS = 1 << 15
/** Keeps a batch of a wide table small. A response needs all features, whichever columns are asked for. */
const BATCH_VALUES = 1 << 22

/** A table that computes only the rows and columns that it is asked for. */
export function generatedTable(name: string, columns: readonly GeneratedColumn[], blocks: Blocks): Table {
  const byName = new Map(columns.map((column) => [column.name, column]))
  const keys = columns.filter(({ byBlock, cycle }) => byBlock ?? cycle).map((column) => column.name)
  const reason = keys.length > 0 ? `only plain tests of ${keys.join(' or ')} skip rows` : 'its values are random'
  const batchRows = Math.min(BATCH_ROWS, Math.ceil(BATCH_VALUES / columns.length))

  async function* scan({ fields, filters, limit }: ScanRequest, { signal }: ScanContext): AsyncGenerator<Batch> {
    const wanted = [valueSet(types.int64, [{ low: including(0n), high: including(BigInt(blocks.count - 1)) }], false)]
    let cycle: Cycle = { length: 1, kept: [0] }
    for (const field of fieldsIn(filters)) {
      const column = byName.get(field.name)!
      const set = valueSetOf(allOf(filters), field)
      if (column.byBlock) wanted.push(blocksWith(set, column.byBlock))
      else cycle = cycleWith(set, column.cycle!)
    }
    let left = limit ?? Infinity
    for (const { low, high } of intersection(types.int64, wanted).intervals) {
      const start = blocks.startOf(Number(low!.value))
      const count = ((blocks.startOf(Number(high!.value) + 1) - start) / cycle.length) * cycle.kept.length
      for (let done = 0; done < count && left > 0; done += batchRows) {
        const rows = rowNumbers(start, done, Math.min(batchRows, count - done, left), cycle)
        left -= rows.length
        yield { length: rows.length, columns: fields.map((field) => byName.get(field.name)!.make(rows)) }
        // Nothing here waits, so timers and a cancellation would never get their turn.
        await setImmediate()
        throwIfCancelled(signal)
      }
    }
  }

  return {
    name,
    columns: columns.map((column) => ({ name: column.name, type: column.type })),
    ordered: true,
    estimatedRows: blocks.startOf(blocks.count),
    grade: (filter) => (testsOneOf(keys, filter) ? { match: 'exact' } : { match: 'unsupported', reason }),
    scan,
  }
}

/** Whether the filter only compares one of these columns with constants. */
function testsOneOf(names: readonly string[], filter: Expr): boolean {
  const [field, other] = fieldsIn([filter])
  if (!field || other || !names.includes(field.name)) return false
  if (isCall(filter, 'joinKeys')) return filter.args[0]!.kind === 'column'
  const all = (terms: boolean[]) => !terms.includes(false)
  const test = (term: Expr) => {
    const isKnown = columnTestOf(term) !== undefined
    return { ifTrue: isKnown, ifFalse: isKnown }
  }
  return outcomesOf(filter, { test, all, any: all }).ifTrue
}

function blocksWith(set: ValueSet, { first, step }: NonNullable<GeneratedColumn['byBlock']>): ValueSet {
  const blockAt = (value: bigint) => including(floorDivMod(value - first, step)[0])
  const intervals = set.intervals.map(({ low, high }) => ({
    low: low && blockAt((low.value as bigint) + step - 1n),
    high: high && blockAt(high.value as bigint),
  }))
  return valueSet(types.int64, intervals, false)
}

/** Of each `length` rows in turn, those at the positions `kept`. */
interface Cycle {
  readonly length: number
  readonly kept: readonly number[]
}

const cycleWith = (set: ValueSet, values: readonly string[]): Cycle => ({
  length: values.length,
  kept: values.flatMap((value, position) => (contains(set, value) ? position : [])),
})

function rowNumbers(start: number, skipped: number, count: number, { length, kept }: Cycle): Float64Array {
  const rows = new Float64Array(count)
  let base = start + Math.floor(skipped / kept.length) * length
  for (let i = 0, next = skipped % kept.length; i < count; i++) {
    rows[i] = base + kept[next]!
    if (++next < kept.length) continue
    next = 0
    base += length
  }
  return rows
}
