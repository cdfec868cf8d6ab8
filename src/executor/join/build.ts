import type { Allocator } from '../../core/allocator.js'
import { bothValid } from '../../core/bitmap.js'
import { type Batch, type Column, dictionaryColumn, newDictionary, withValidity } from '../../core/column.js'
import { rowNumbers } from '../../core/take.js'
import { type Buckets, bucketRows } from '../buckets.js'
import { indexKeys, type KeyIndex } from '../hash/grouper.js'
import { pickColumns } from '../morsel.js'
import type { Operator, OperatorContext } from '../pipeline/operator.js'
import { wholeInput } from '../pipeline/whole-input.js'
import { buildKeyFilter, type KeyFilter } from './key-filter.js'

/** Finds the rows of a join's build side by key. */
export interface JoinTable {
  /** Absent without keys, where every row matches. */
  readonly index: KeyIndex | undefined
  readonly keyCount: number
  /** The rows of each key. Absent where keys are unique, so that a key's number is its row. */
  readonly buckets: Buckets | undefined
  /** For each key that one was asked for. */
  readonly filters: readonly (KeyFilter | undefined)[]
  /** The ids of the dictionaries that have one entry for each row, in order. */
  readonly ownDictionaries?: readonly string[]
}

export interface BuildOptions {
  /** The positions of the key columns. */
  readonly keys: readonly number[]
  /** For each key, whether to make a filter of its values. */
  readonly filtered: readonly boolean[]
  readonly expectedProbes: number
}

/** The table of some rows, of which there is at least one. */
export function indexRows(rows: Batch, { keys, filtered, expectedProbes }: BuildOptions, memory: Allocator): JoinTable {
  const { index, groups, count } =
    keys.length === 0
      ? { index: undefined, groups: new Int32Array(rows.length), count: 1 }
      : indexKeys(pickColumns(rows, keys), memory, expectedProbes)
  const buckets = count < rows.length ? bucketRows(groups, count, memory) : undefined
  const filters = keys.map((key, i) => (filtered[i] ? buildKeyFilter(rows.columns[key]!, memory) : undefined))
  return { index, keyCount: count, buckets, filters }
}

/** Gives all of its input as one batch, tagged with its {@link JoinTable}. */
export function buildJoinTable(options: BuildOptions, { output }: OperatorContext): Operator {
  return wholeInput(output, (rows) => {
    const { columns, ownDictionaries } = byReference(rows, output)
    return { length: rows.length, columns, tag: { ...indexRows(rows, options, output), ownDictionaries } }
  })
}

/** The rows in which no column is null. */
export function allValid({ columns, length }: Batch): Uint8Array | undefined {
  return columns.reduce<Uint8Array | undefined>((all, column) => bothValid(all, column.validity, length), undefined)
}

/** Strings as a dictionary of themselves, so that a join gathers their numbers and leaves their bytes in place. */
function byReference(rows: Batch, memory: Allocator): { columns: Column[]; ownDictionaries: string[] } {
  const ownDictionaries: string[] = []
  let numbers: Int32Array | undefined
  const columns = rows.columns.map((column) => {
    if (column.layout !== 'bytes') return column
    const dictionary = newDictionary(withValidity(column, undefined), false)
    ownDictionaries.push(dictionary.id)
    numbers ??= rowNumbers(rows.length, 0, memory)
    return dictionaryColumn(numbers, dictionary, column.validity)
  })
  return { columns, ownDictionaries }
}
