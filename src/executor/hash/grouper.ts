import { type Allocator, heap } from '../../core/allocator.js'
import { type Batch, batchByteSize, type Column, fixedColumn } from '../../core/column.js'
import { concatBatches } from '../../core/concat.js'
import { types } from '../../core/types.js'
import { gather } from '../gather.js'
import { batchOf, forEachMorsel } from '../morsel.js'
import { bitsFrom, eachRow, load, routines, store } from '../routine.js'
import { type Arena, withArena } from '../scratch.js'
import { AscendingRuns } from './ascending-runs.js'
import { KeyCoder, type KeyCoderState } from './key-coder.js'
import { type KeyRange, NO_RANGE, type Packing, packKeys, planPacking, widenRange } from './key-packing.js'
import { type KeyWords, wordsOf } from './key-words.js'
import { leavesOf } from './nested-keys.js'
import { WordTable, type WordTableState } from './word-table.js'

const MAX_DIRECT_SLOTS = 1 << 26
/** Clearing this many takes less time than hashing a few morsels. */
const CHEAP_DIRECT_SLOTS = 1 << 19

/** A table indexed by the key itself beats hashing, unless most of it would stay empty. */
function fitsDirect({ domain }: Packing, keys: number, lookups: number): boolean {
  return domain <= Math.min(Math.max(keys * 8, Math.min(lookups * 2, CHEAP_DIRECT_SLOTS), 1024), MAX_DIRECT_SLOTS)
}

function newTable(packing: Packing, keys: readonly KeyWords[], expectedKeys: number, direct: boolean): WordTable {
  if (direct) return WordTable.direct(packing.domain)
  const words = packing.raw.reduce((total, { key }) => total + keys[key]!.width, packing.packed.length)
  return WordTable.hashed(words, expectedKeys)
}

const isPlain = (column: Column) => column.layout === 'fixed' || column.layout === 'bits'

const plainWords = ({ columns }: Batch, arena: Arena): KeyWords[] =>
  columns.filter(isPlain).map((column) => wordsOf(column, arena))

/** The leaves of some keys, all of them plain. */
function withIds({ columns, length }: Batch, encoded: readonly KeyWords[], arena: Arena): Batch {
  const leaves = leavesOf(columns, arena).map((leaf, i) =>
    isPlain(leaf) ? leaf : fixedColumn(types.int32, encoded[i]!.words, leaf.validity),
  )
  return { length, columns: leaves }
}

/** Numbers the distinct keys of a stream by first appearance. Null is a key like any other. */
export class Grouper {
  /** The distinct keys, in the order of their numbers. */
  readonly keys: Batch[] = []
  /** The same with ids for values of varying length, so that a new table need not look those up again. */
  readonly #coded: Batch[] = []
  readonly #coder = new KeyCoder(heap)
  readonly #expectedRows: number
  readonly #expectedKeys: number
  #ranges: KeyRange[] = []
  #index: { packing: Packing; table: WordTable; direct: boolean } | undefined
  #runs: AscendingRuns | undefined
  #keyBytes = 0

  constructor(keyCount: number, expectedRows: number, expectedKeys = 0) {
    this.#runs = keyCount === 1 ? new AscendingRuns() : undefined
    this.#expectedRows = expectedRows
    this.#expectedKeys = expectedKeys
  }

  get count(): number {
    return (this.#runs ?? this.#index?.table)?.count ?? 0
  }

  get bytes(): number {
    const indexBytes = Math.min(this.#index?.table.bytes ?? 0, this.count * 64)
    return this.#coder.bytes + this.#keyBytes + indexBytes
  }

  /** The number of each row's key, in the arena. */
  add(keys: Batch, arena: Arena): Int32Array {
    const encoded = this.#coder.encode(keys.columns, true, arena)
    if (encoded.length > 1) this.#runs = undefined
    const { groups, firstRows } =
      this.#runs?.insert(encoded[0]!, keys.length, arena) ?? this.#lookUp(encoded, keys.length, arena)
    if (firstRows.length > 0) {
      const added = this.#keep(keys, firstRows, arena)
      this.keys.push(added)
      this.#coded.push(
        keys.columns.every(isPlain) ? added : this.#keep(withIds(keys, encoded, arena), firstRows, arena),
      )
    }
    return groups
  }

  /** Frees the table. `keys` stay. */
  close(): void {
    this.#index?.table.close()
  }

  #keep(batch: Batch, rows: Int32Array, arena: Arena): Batch {
    const columnTypes = batch.columns.map((column) => column.type)
    const kept = concatBatches(columnTypes, [rows.length === batch.length ? batch : gather(batch, rows, arena)])
    this.#keyBytes += batchByteSize(kept)
    return kept
  }

  #widen(encoded: readonly KeyWords[], rows: number, slack: boolean, arena: Arena): void {
    this.#ranges = encoded.map((key, i) => widenRange(this.#ranges[i] ?? NO_RANGE, key, rows, slack, arena))
  }

  #lookUp(encoded: readonly KeyWords[], rows: number, arena: Arena): ReturnType<WordTable['insert']> {
    if (this.#runs !== undefined) {
      for (const known of this.#coded) {
        withArena((own) => this.#widen(plainWords(known, own), known.length, false, own))
      }
    }
    let packed = this.#index && packKeys(this.#index.packing, encoded, rows, arena)
    if (packed === undefined || !packed.fits) {
      this.#widen(encoded, rows, true, arena)
      const packing = planPacking(this.#ranges)
      packed = packKeys(packing, encoded, rows, arena)
      this.#reindex(packing, encoded)
    } else if (!this.#index!.direct && fitsDirect(this.#index!.packing, this.count, 0)) {
      this.#reindex(this.#index!.packing, encoded)
    }
    this.#runs = undefined
    return this.#index!.table.insert(packed, arena)
  }

  /** Adding the known keys again, in order, gives them their old numbers. */
  #reindex(packing: Packing, sample: readonly KeyWords[]): void {
    this.close()
    const keys = Math.max(this.count, this.#expectedKeys)
    const direct = fitsDirect(packing, keys, this.#expectedRows)
    const table = newTable(packing, sample, keys, direct)
    this.#index = { packing, table, direct }
    for (const known of this.#coded) {
      forEachMorsel(known, (keys, _, arena) => {
        table.insert(packKeys(packing, plainWords(keys, arena), keys.length, arena), arena)
      })
    }
  }
}

/** The distinct keys of whole columns, as plain data that any thread can probe. */
export interface KeyIndex {
  readonly coder: KeyCoderState
  readonly packing: Packing
  readonly table: WordTableState
}

export interface Numbered {
  readonly groups: Int32Array
  readonly count: number
}

/** Numbers whole columns, whose ranges can be found first, and shows `use` the table before it is freed. */
function numberKeys<Result>(
  keys: Batch,
  memory: Allocator,
  probes: number,
  use: (groups: Int32Array, table: WordTable, packing: Packing, coder: KeyCoder) => Result,
): Result {
  const coder = new KeyCoder(memory)
  const encoded = coder.encode(keys.columns, true, heap)
  const eachPart = (visit: (part: KeyWords[], start: number, rows: number, arena: Arena) => void) =>
    forEachMorsel({ length: keys.length, columns: [] }, ({ length }, start, arena) => {
      const part = encoded.map(({ words, width, validity, below }) => ({
        words: words.subarray(start * width, (start + length) * width),
        width,
        validity: validity?.subarray(start >>> 3, (start + length + 7) >>> 3),
        below,
      }))
      visit(part, start, length, arena)
    })

  let ranges = encoded.map((): KeyRange => (keys.length > 0 ? NO_RANGE : { ...NO_RANGE, min: 0, max: 0 }))
  eachPart((part, _, rows, arena) => {
    ranges = ranges.map((range, i) => widenRange(range, part[i]!, rows, false, arena))
  })
  const packing = planPacking(ranges)
  const table = newTable(packing, encoded, probes > 0 ? keys.length : 0, fitsDirect(packing, keys.length, probes))
  try {
    const groups = new Int32Array(keys.length)
    eachPart((part, start, rows, arena) => {
      groups.set(table.insert(packKeys(packing, part, rows, arena), arena).groups, start)
    })
    return use(groups, table, packing, coder)
  } finally {
    table.close()
  }
}

/** Indexes whole columns. `probes` is how many lookups to expect, which can justify a sparse table. */
export function indexKeys(keys: Batch, memory: Allocator, probes = 0): Numbered & { index: KeyIndex } {
  return numberKeys(keys, memory, probes, (groups, table, packing, coder) => {
    const index = { coder: coder.state, packing, table: table.copyTo(memory) }
    return { index, groups, count: table.count }
  })
}

/** Numbers the rows of whole columns by the first appearance of their key. */
export function groupRows(keys: readonly Column[], length: number): Numbered {
  if (keys.length === 0) return { groups: new Int32Array(length), count: Math.min(length, 1) }
  return numberKeys(batchOf(keys), heap, 0, (groups, { count }) => ({ groups, count }))
}

/** Looks keys up in an index, through a copy of its table in this thread's scratch memory. */
export class KeyFinder {
  readonly #index: KeyIndex
  readonly #coder: KeyCoder
  #table: WordTable | undefined

  constructor(index: KeyIndex) {
    this.#index = index
    this.#coder = new KeyCoder(heap, index.coder)
  }

  /** Each row's number in the index or -1, in the arena. */
  find(keys: Batch, arena: Arena): Int32Array {
    const { packing, table } = this.#index
    this.#table ??= WordTable.from(table)
    const encoded = this.#coder.encode(keys.columns, false, arena)
    const groups = this.#table.find(packKeys(packing, encoded, keys.length, arena), arena)
    // An index without nulls has no room to tell a null wide key from zero.
    for (const { key, nullable } of packing.raw) if (!nullable) dropNulls(encoded[key]!.validity, groups, arena)
    return groups
  }

  close(): void {
    this.#table?.close()
  }
}

const droppingNulls = routines(() => ({
  params: 'rows validity groups',
  body: eachRow(
    store('%groups', '%row', `(i32.or ${load('%groups')} (i32.sub (i32.and ${bitsFrom('%validity', '%row')} #1) #1))`),
  ),
}))

/** Sets the number of each null row to -1. The numbers are in scratch memory. */
export function dropNulls(validity: Uint8Array | undefined, groups: Int32Array, arena: Arena): void {
  if (validity !== undefined) droppingNulls()(groups.length, arena.addressOf(validity), groups.byteOffset)
}
