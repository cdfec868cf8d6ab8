import type { Batch, Column } from '../core/column.js'
import { scalarAt } from '../core/column-scalars.js'
import { concatColumns } from '../core/concat.js'
import { compareScalars, type Scalar } from '../core/scalar.js'
import type { ColumnStatistics, Table } from '../core/source.js'
import { take } from '../core/take.js'
import { isInteger, isNested } from '../core/types.js'

/** Enough for a few dozen repeats among millions of keys, from which their number is estimated. */
const SAMPLE_ROWS = 8192

/** Sorted row numbers, the same on every run. Evenly spaced ones would never meet the repeats of a clustered key. */
function sampledRows(rows: number): number[] {
  if (rows <= SAMPLE_ROWS) return Array.from({ length: rows }, (_, row) => row)
  const picked: number[] = []
  const logMiss = Math.log1p(-SAMPLE_ROWS / rows)
  let state = 1
  for (let row = -1; ; ) {
    state = (state * 48271) % 0x7fffffff
    row += 1 + Math.floor(Math.log(state / 0x7fffffff) / logMiss)
    if (row >= rows) return picked
    picked.push(row)
  }
}

function gather(parts: readonly Column[], rows: readonly number[]): Column {
  let start = 0
  let next = 0
  const taken = parts.map((part) => {
    const indices: number[] = []
    while (next < rows.length && rows[next]! < start + part.length) indices.push(rows[next++]! - start)
    start += part.length
    return take(part, Int32Array.from(indices))
  })
  return taken.length === 1 ? taken[0]! : concatColumns(parts[0]!.type, taken)
}

/** How many equally common values `rows` rows must have for a `share` of the rows to show `seen` of them. */
function distinctFrom(seen: number, share: number, rows: number): number {
  let low = seen
  let high = Math.max(rows, seen)
  while (high > low * 1.01) {
    const middle = Math.sqrt(low * high)
    if (middle * (1 - (1 - share) ** (rows / middle)) < seen) low = middle
    else high = middle
  }
  return Math.round(low * 1.01 > rows ? rows : low)
}

function statisticsOf(sample: Column, rows: number): ColumnStatistics {
  if (isNested(sample.type) || sample.type.kind === 'binary') return {}
  const values = new Set<Scalar>()
  let nulls = 0
  for (let row = 0; row < sample.length; row++) {
    const value = scalarAt(sample, row)
    if (value === null) nulls++
    else values.add(value)
  }
  const nullShare = nulls / sample.length
  if (values.size === 0) return { distinct: 0, nullShare }
  const min = [...values].reduce((a, b) => (compareScalars(a, b) <= 0 ? a : b))
  const max = [...values].reduce((a, b) => (compareScalars(a, b) >= 0 ? a : b))
  const span = isInteger(sample.type) ? Number(max) - Number(min) + 1 : rows
  const distinct = distinctFrom(values.size, sample.length / rows, rows * (1 - nullShare))
  return { distinct: Math.max(values.size, Math.min(distinct, span)), nullShare, min, max }
}

/** The one kind of uniqueness that a single pass shows. Most columns that lack it show that in their first rows. */
function areAscendingIntegers(parts: readonly Column[]): boolean {
  let previous: number | bigint = Number.NEGATIVE_INFINITY
  for (const part of parts) {
    if (part.layout !== 'fixed' || !isInteger(part.type) || part.validity !== undefined) return false
    for (let row = 0; row < part.length; row++) {
      const value = part.values[row]!
      if (value <= previous) return false
      previous = value
    }
  }
  return true
}

/** Frames make a new table of the same batches for each query, so what was learned is kept with the batches. */
interface Learned {
  rows?: readonly number[]
  readonly samples: Map<string, Column>
  readonly statistics: Map<string, ColumnStatistics>
  readonly unique: Map<string, boolean>
}

const learnedAbout = new WeakMap<object, Learned>()

/** The sample and statistics of `rows` rows in memory. A column is sampled when it is first asked about. */
export function sampling(
  owner: readonly Pick<Batch, 'length'>[],
  rows: number,
  partsOf: (column: string) => readonly Column[],
): Pick<Table, 'sample' | 'statistics' | 'isUnique'> {
  if (rows === 0) return {}
  const learned = (): Learned =>
    learnedAbout.get(owner) ??
    learnedAbout.set(owner, { samples: new Map(), statistics: new Map(), unique: new Map() }).get(owner)!
  function sample(column: string): Column {
    const known = learned()
    known.rows ??= sampledRows(rows)
    if (!known.samples.has(column)) known.samples.set(column, gather(partsOf(column), known.rows))
    return known.samples.get(column)!
  }
  function statistics(column: string): ColumnStatistics {
    const known = learned().statistics
    if (!known.has(column)) known.set(column, statisticsOf(sample(column), rows))
    return known.get(column)!
  }
  function isUnique(column: string): boolean {
    const known = learned().unique
    if (!known.has(column)) known.set(column, areAscendingIntegers(partsOf(column)))
    return known.get(column)!
  }
  return { sample, statistics, isUnique }
}
