import type { Allocator } from '../../core/allocator.js'
import type { BytesColumn, Column, Dictionary } from '../../core/column.js'
import { Interner, type InternerState } from './interner.js'
import { type KeyWords, wordsOf } from './key-words.js'
import { type Leaf, leavesOf, listsAsBytes } from './nested-keys.js'
import { PerEntry } from './per-entry.js'

interface LeafCoderState {
  /** While all strings come from one dictionary without repeats, its indices serve as their ids. */
  readonly adopted: Dictionary | undefined
  readonly interner: InternerState | undefined
  readonly items: KeyCoderState | undefined
}

export type KeyCoderState = readonly LeafCoderState[]

/** Turns key columns into words, one {@link KeyWords} for each of their leaves. */
export class KeyCoder {
  readonly #memory: Allocator
  readonly #leaves: LeafCoder[]

  constructor(memory: Allocator, state: KeyCoderState = []) {
    this.#memory = memory
    this.#leaves = state.map((leaf) => new LeafCoder(memory, leaf))
  }

  get state(): KeyCoderState {
    return this.#leaves.map((leaf) => leaf.state)
  }

  get bytes(): number {
    return this.#leaves.reduce((total, leaf) => total + leaf.bytes, 0)
  }

  /** Unless `add` is set, a string or list that has no id yet gets -1. */
  encode(columns: readonly Column[], add: boolean, working: Allocator): KeyWords[] {
    return leavesOf(columns, working).map((leaf, i) => {
      this.#leaves[i] ??= new LeafCoder(this.#memory)
      return this.#leaves[i].encode(leaf, add, working)
    })
  }
}

/** Gives values of varying length ids that hold across batches. */
class LeafCoder {
  readonly #memory: Allocator
  #adopted: Dictionary | undefined
  #interner: Interner | undefined
  #items: KeyCoder | undefined
  readonly #perEntry = new PerEntry()

  constructor(memory: Allocator, state?: LeafCoderState) {
    this.#memory = memory
    this.#adopted = state?.adopted
    this.#interner = state?.interner && new Interner(memory, state.interner)
    this.#items = state?.items && new KeyCoder(memory, state.items)
  }

  get state(): LeafCoderState {
    return { adopted: this.#adopted, interner: this.#interner?.state, items: this.#items?.state }
  }

  get bytes(): number {
    return (this.#interner?.bytes ?? 0) + (this.#items?.bytes ?? 0)
  }

  encode(column: Leaf, add: boolean, working: Allocator): KeyWords {
    if (column.layout === 'fixed' || column.layout === 'bits') return wordsOf(column, working)
    const { validity } = column
    if (column.layout !== 'dictionary') {
      const encodeItems = (items: Column) => {
        this.#items ??= new KeyCoder(this.#memory)
        return this.#items.encode([items], add, working)
      }
      const bytes = column.layout === 'bytes' ? column : listsAsBytes(column, encodeItems, working)
      return { words: this.#idsOf(bytes, add, working), width: 1, validity, below: undefined }
    }
    const { dictionary } = column
    if (add && dictionary.distinct && this.#interner === undefined) this.#adopted ??= dictionary
    if (dictionary.id === this.#adopted?.id) {
      return { words: column.indices, width: 1, validity, below: dictionary.entries.length }
    }
    const words = this.#perEntry.map(column, working, (strings, memory) => this.#idsOf(strings, add, memory))
    return { words, width: 1, validity, below: undefined }
  }

  #idsOf(column: BytesColumn, add: boolean, memory: Allocator): Int32Array {
    if (this.#interner === undefined) {
      this.#interner = new Interner(this.#memory)
      const entries = this.#adopted?.entries
      if (entries !== undefined) this.#interner.intern(entries, new Int32Array(entries.length))
    }
    const ids = memory.allocate(Int32Array, column.length)
    if (add) this.#interner.intern(column, ids)
    else this.#interner.find(column, ids)
    return ids
  }
}
