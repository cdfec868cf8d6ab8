import { totalmem } from 'node:os'
import { type Batch, batchByteSize, byteSizeOf, type Column } from './column.js'

const SIZE = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b$/i

/** The bytes in a size such as `'512MB'` or `'2 GiB'`, or NaN. */
export function parseBytes(size: number | string): number {
  if (typeof size === 'number') return size
  const [, count, prefix, binary] = SIZE.exec(size) ?? []
  return Number(count) * (binary ? 1024 : 1000) ** (prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0)
}

let defaultLimit: number | undefined

/** The `memoryLimit` option in bytes. */
export function memoryLimitOf(size: number | string | undefined): number {
  defaultLimit ??= Math.min(process.constrainedMemory() || Infinity, totalmem()) / 2
  return size === undefined ? defaultLimit : parseBytes(size)
}

/** Adds up the bytes of batches that are held together, with each dictionary counted once. */
export class ByteCounter {
  total = 0
  readonly #dictionaries = new Set<string>()

  /** Gives the bytes that the batch adds. */
  add(batch: Batch): number {
    const before = this.total
    this.total += batchByteSize(batch)
    for (const column of batch.columns) this.#addDictionaries(column)
    return this.total - before
  }

  #addDictionaries(column: Column): void {
    if (column.layout === 'list') this.#addDictionaries(column.items)
    if (column.layout === 'struct') for (const child of column.children) this.#addDictionaries(child)
    if (column.layout !== 'dictionary' || this.#dictionaries.has(column.dictionary.id)) return
    this.#dictionaries.add(column.dictionary.id)
    this.total += byteSizeOf(column.dictionary.entries)
  }
}
