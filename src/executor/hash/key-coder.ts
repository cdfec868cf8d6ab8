import type { Allocator } from '../../core/allocator.js'
import type { BytesColumn, Column, Dictionary } from '../../core/column.js'
import { Interner, type InternerState } from './interner.js'
import { flattenNested, type KeyWords, wordsOf } from './key-words.js'
import { PerEntry } from './per-entry.js'

export interface KeyCoderState {
  /** While all strings come from one dictionary without repeats, its indices serve as their ids. */
  readonly adopted: Dictionary | undefined
  readonly interner: InternerState | undefined
}

/** Turns one key column into words, giving values of varying length ids that hold across batches. */
export class KeyCoder {
  readonly #memory: Allocator
  #adopted: Dictionary | undefined
  #interner: Interner | undefined
  readonly #perEntry = new PerEntry()

  constructor(memory: Allocator, state?: KeyCoderState) {
    this.#memory = memory
    this.#adopted = state?.adopted
    this.#interner = state?.interner && new Interner(memory, state.interner)
  }

  get state(): KeyCoderState {
    return { adopted: this.#adopted, interner: this.#interner?.state }
  }

  get bytes(): number {
    return this.#interner?.bytes ?? 0
  }

  /** Unless `add` is set, a string that has no id yet gets -1. */
  encode(column: Column, add: boolean, working: Allocator): KeyWords {
    if (column.layout === 'fixed' || column.layout === 'bits') return wordsOf(column, working)
    const { validity } = column
    if (column.layout !== 'dictionary') {
      const bytes = column.layout === 'bytes' ? column : flattenNested(column, working)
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
