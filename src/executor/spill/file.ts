import { closeSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { heap, shared } from '../../core/allocator.js'
import { type BytesColumn, byteSizeOf, type Column, type Dictionary } from '../../core/column.js'
import { layOut, type Outline } from '../../core/column-outline.js'
import { concatColumns } from '../../core/concat.js'
import { fail, messageOf } from '../../core/errors.js'
import { sliceColumn } from '../../core/slice.js'
import { decodeDictionary } from '../../core/take.js'
import { openTemporaryFile } from '../../core/temporary-file.js'
import type { Output } from '../pipeline/operator.js'

/** Rows in a file, as plain data from which any thread can read them. */
export interface Spilled<Tag = unknown> {
  readonly file: number
  readonly columns: readonly Outline[]
  /** Where these rows start in the columns. */
  readonly start: number
  readonly length: number
  /** The mean size of a row. */
  readonly rowBytes: number
  readonly tag?: Tag | undefined
}

/** Types and dictionaries are not written. */
const staysInMemory = (part: object): boolean => 'kind' in part || 'distinct' in part

/** A temporary file that batches are added to. It is opened by the first of them. */
export class SpillFile {
  bytes = 0
  #descriptor: number | undefined
  #isClosed = false
  /** Dictionaries stay in memory while there is room, and later ones are written out value by value. */
  #dictionaryRoom: number
  readonly #dictionaries = new Map<string, Dictionary>()

  constructor(dictionaryRoom: number) {
    this.#dictionaryRoom = dictionaryRoom
  }

  write<Tag>({ length, columns, tag }: Output<Tag>): Spilled<Tag> {
    if (this.#isClosed) fail('CANCELLED', 'The query was stopped.')
    const before = this.bytes
    const laidOut = columns.map((column) => {
      const laid = layOut(this.#trimmed(column), this.bytes, staysInMemory)
      this.bytes = laid.end
      return laid
    })
    try {
      this.#descriptor ??= openTemporaryFile()
      for (const [offset, bytes] of laidOut.flatMap(({ arrays }) => arrays)) {
        for (let done = 0; done < bytes.length; ) {
          done += writeSync(this.#descriptor, bytes, done, Math.min(bytes.length - done, 1 << 30), offset + done)
        }
      }
    } catch (cause) {
      fail(
        'LIMIT_EXCEEDED',
        `The query needs more memory than "memoryLimit" allows, and could not spill to ${tmpdir()}: ` +
          `${messageOf(cause)}. Make room there, set TMPDIR to a directory on a larger disk, or raise "memoryLimit".`,
        cause,
      )
    }
    const rowBytes = Math.max((this.bytes - before) / length, 1)
    return { file: this.#descriptor, columns: laidOut.map(({ outline }) => outline), start: 0, length, rowBytes, tag }
  }

  close(): void {
    if (this.#descriptor !== undefined && !this.#isClosed) closeSync(this.#descriptor)
    this.#isClosed = true
  }

  /** The column without the bytes and items that only its neighbours use. */
  #trimmed(column: Column): Column {
    if (column.layout === 'fixed' || column.layout === 'bits') return column
    if (column.layout === 'struct') return { ...column, children: column.children.map((part) => this.#trimmed(part)) }
    if (column.layout === 'dictionary') {
      const dictionary = this.#kept(column.dictionary)
      return dictionary ? { ...column, dictionary } : decodeDictionary(column)
    }
    if (column.length === 0 && column.offsets[0] !== 0) return this.#trimmed({ ...column, offsets: Int32Array.of(0) })
    if (column.offsets[0] !== 0) return this.#trimmed(concatColumns(column.type, [column]))
    const end = column.offsets[column.length]!
    return column.layout === 'bytes'
      ? { ...column, data: column.data.subarray(0, end) }
      : { ...column, items: this.#trimmed(sliceColumn(column.items, 0, end)) }
  }

  #kept(dictionary: Dictionary): Dictionary | undefined {
    const { id, entries } = dictionary
    const bytes = byteSizeOf(entries)
    if (!this.#dictionaries.has(id) && bytes <= this.#dictionaryRoom) {
      this.#dictionaryRoom -= bytes
      // A copy, since the entries may be a view that keeps a far larger buffer alive.
      const copy = concatColumns(entries.type, [entries], bytes > 1 << 15 ? shared : heap) as BytesColumn
      this.#dictionaries.set(id, { ...dictionary, entries: copy })
    }
    return this.#dictionaries.get(id)
  }
}
