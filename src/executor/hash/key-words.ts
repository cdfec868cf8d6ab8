import type { Allocator } from '../../core/allocator.js'
import { getBit, isValid } from '../../core/bitmap.js'
import {
  type BitsColumn,
  type BytesColumn,
  bytesColumn,
  byteWidthOf,
  type Column,
  type FixedColumn,
  viewAs,
} from '../../core/column.js'
import { types } from '../../core/types.js'

/** A key column as 32-bit words, `width` for each row, that are equal exactly where the keys are. */
export interface KeyWords {
  readonly words: Int32Array
  readonly width: number
  readonly validity: Uint8Array | undefined
  /** Where known without looking, no word is negative or reaches this. */
  readonly below?: number | undefined
}

/** All NaNs become one, and -0 becomes 0. */
function canonicalFloats(values: Float32Array | Float64Array, memory: Allocator): Int32Array {
  const canonical = memory.allocate(Float64Array, values.length)
  const words = viewAs(Int32Array, canonical)
  canonical.set(values)
  for (let i = 0; i < canonical.length; i++) {
    const value = canonical[i]!
    if (value !== 0 && !Number.isNaN(value)) continue
    words[2 * i] = 0
    words[2 * i + 1] = value === 0 ? 0 : 0x7ff8_0000
  }
  return words
}

export function wordsOf(column: FixedColumn | BitsColumn, memory: Allocator): KeyWords {
  const { validity, length } = column
  if (column.layout === 'bits') {
    const words = memory.allocate(Int32Array, length)
    for (let i = 0; i < length; i++) words[i] = getBit(column.bits, i)
    return { words, width: 1, validity, below: 2 }
  }
  const { values } = column
  if (values instanceof Float64Array || values instanceof Float32Array) {
    return { words: canonicalFloats(values, memory), width: 2, validity, below: undefined }
  }
  const width = byteWidthOf(column.type) / 4
  if (width >= 1) return { words: viewAs(Int32Array, values), width, validity, below: undefined }
  const words = memory.allocate(Int32Array, length)
  words.set(values as Int16Array)
  return { words, width: 1, validity, below: undefined }
}

type RowWriter = (row: number, words: number[]) => void

function writerOf(column: Column, memory: Allocator): RowWriter {
  const writeValue = valueWriterOf(column, memory)
  return (row, words) => {
    const valid = isValid(column.validity, row)
    words.push(Number(valid))
    if (valid) writeValue(row, words)
  }
}

function valueWriterOf(column: Column, memory: Allocator): RowWriter {
  switch (column.layout) {
    case 'fixed':
    case 'bits': {
      const { words: source, width } = wordsOf(column, memory)
      return (row, words) => {
        for (let k = 0; k < width; k++) words.push(source[row * width + k]!)
      }
    }
    case 'bytes':
      return rangeWriter(column.offsets, (at, words) => words.push(column.data[at]!))
    case 'dictionary': {
      const writeEntry = valueWriterOf(column.dictionary.entries, memory)
      return (row, words) => writeEntry(column.indices[row]!, words)
    }
    case 'list':
      return rangeWriter(column.offsets, writerOf(column.items, memory))
    case 'struct': {
      const writers = column.children.map((child) => writerOf(child, memory))
      return (row, words) => {
        for (const write of writers) write(row, words)
      }
    }
  }
}

function rangeWriter(offsets: Int32Array, writeItem: RowWriter): RowWriter {
  return (row, words) => {
    words.push(offsets[row + 1]! - offsets[row]!)
    for (let at = offsets[row]!; at < offsets[row + 1]!; at++) writeItem(at, words)
  }
}

/** Lists, maps and structs as byte strings that are equal exactly where the values are. */
export function flattenNested(column: Column, memory: Allocator): BytesColumn {
  const write = writerOf(column, memory)
  const words: number[] = []
  const offsets = new Int32Array(column.length + 1)
  for (let row = 0; row < column.length; row++) {
    write(row, words)
    offsets[row + 1] = words.length * 4
  }
  return bytesColumn(types.binary, offsets, viewAs(Uint8Array, new Int32Array(words)), column.validity)
}
