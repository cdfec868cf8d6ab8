import { bitmapBytes, bothValid, countBits, isValid, newBitmap, setBit } from '../../core/bitmap.js'
import {
  type BytesColumn,
  type Column,
  type Dictionary,
  type DictionaryColumn,
  dictionaryColumn,
  newDictionary,
  withValidity,
} from '../../core/column.js'
import { columnFromScalars } from '../../core/column-scalars.js'
import { concatColumns } from '../../core/concat.js'
import { sliceColumn } from '../../core/slice.js'
import { take, takeBits } from '../../core/take.js'
import { gather } from '../gather.js'
import { batchOf } from '../morsel.js'
import { Arena } from '../scratch.js'
import type { ColumnsNode, LiteralNode } from './graph.js'
import type { Result, Run, Stage } from './stage.js'

const broadcasts = new WeakMap<LiteralNode, Column>()
let zeros = new Int32Array(0)

/** A literal on every row. */
export function broadcast(node: LiteralNode, length: number): Column {
  let column = broadcasts.get(node)
  if (column === undefined || column.length < length) {
    if (zeros.length < length) zeros = new Int32Array(length)
    const [one, indices] = [columnFromScalars([node.value], node.type), zeros.subarray(0, length)]
    const isText = one.layout === 'bytes' && node.value !== null
    column = isText ? dictionaryColumn(indices, newDictionary(one, true)) : take(one, indices)
    broadcasts.set(node, column)
  }
  return sliceColumn(column, 0, length)
}

function either(a: Uint8Array | undefined, b: Uint8Array | undefined, length: number): Uint8Array | undefined {
  return a && b ? a.slice(0, bitmapBytes(length)).map((byte, i) => byte | b[i]!) : (a ?? b)
}

/** What is known of a function's results on one dictionary. */
interface Lookup {
  /** Rows computed one by one so far. The entries are computed once that would have been cheaper. */
  rows: number
  result?: Result
  dictionary?: Dictionary
}

const MAX_LOOKUPS = 16

/** Runs one column function. */
export class ColumnStage implements Stage {
  readonly #node: ColumnsNode
  readonly #lookups = new Map<string, Lookup>()

  constructor(node: ColumnsNode) {
    this.#node = node
  }

  run(run: Run): void {
    const { args, lowering } = this.#node
    const { length, arena } = run
    const results = args.map((arg) => run.resultOf(arg))
    const columns = results.map((result) => result.column)
    const [only, ...others] = columns.filter((_, i) => args[i]!.kind !== 'literal')
    const byEntry = only?.layout === 'dictionary' && others.length === 0 && !lowering.seesNulls
    let { column, failed } = (byEntry && this.#lookUp(only, arena)) || this.#compute(columns, length, arena)
    if (failed) {
      const succeeded = failed.map((byte) => ~byte)
      column = withValidity(column, bothValid(column.validity, succeeded, length))
    }
    for (const result of lowering.firstDecides ? results.slice(0, 1) : results) {
      failed = either(failed, result.failed, length)
    }
    run.set(this.#node, { column, failed: failed && countBits(failed, length) > 0 ? failed : undefined })
  }

  #compute(args: readonly Column[], length: number, arena: Arena): Result {
    const { columns, seesNulls } = this.#node.lowering
    let validity: Uint8Array | undefined
    if (!seesNulls) for (const arg of args) validity = bothValid(validity, arg.validity, length, arena)
    let failed: Uint8Array | undefined
    const reject = (row: number) => {
      if (!isValid(validity, row)) return
      failed ??= newBitmap(length, false)
      setBit(failed, row)
    }
    const column = columns(args, { length, arena, validity, reject })
    return { column: withValidity(column, bothValid(column.validity, validity, length, arena)), failed }
  }

  #lookUp({ dictionary, indices, validity, length }: DictionaryColumn, arena: Arena): Result | undefined {
    if (!this.#lookups.has(dictionary.id)) {
      if (this.#lookups.size === MAX_LOOKUPS) this.#lookups.delete(this.#lookups.keys().next().value!)
      this.#lookups.set(dictionary.id, { rows: 0 })
    }
    const lookup = this.#lookups.get(dictionary.id)!
    lookup.rows += length
    if (lookup.rows < dictionary.entries.length) return undefined
    lookup.result ??= this.#computeEntries(dictionary.entries)
    const { column: entries, failed } = lookup.result
    if (entries.layout === 'bytes') lookup.dictionary ??= newDictionary(withValidity(entries, undefined), false)
    const column = lookup.dictionary
      ? dictionaryColumn(indices, lookup.dictionary, entries.validity && takeBits(entries.validity, indices, arena))
      : gather(batchOf([entries]), indices, arena).columns[0]!
    return {
      column: withValidity(column, bothValid(column.validity, validity, length, arena)),
      failed: failed && bothValid(takeBits(failed, indices), validity, length),
    }
  }

  #computeEntries(entries: BytesColumn): Result {
    const { length } = entries
    const args = this.#node.args.map((arg) => (arg.kind === 'literal' ? broadcast(arg, length) : entries))
    const arena = new Arena()
    try {
      const { column, failed } = this.#compute(args, length, arena)
      return { column: concatColumns(column.type, [column]), failed }
    } finally {
      arena.release()
    }
  }
}
