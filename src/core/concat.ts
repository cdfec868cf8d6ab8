import { type Allocator, heap } from './allocator.js'
import { allSet, bitmapBytes, copyBits, countBits } from './bitmap.js'
import {
  arrayTypeOf,
  type Batch,
  type BitsColumn,
  type BytesColumn,
  bitsColumn,
  bytesColumn,
  type Column,
  type Dictionary,
  type DictionaryColumn,
  dictionaryColumn,
  type FixedColumn,
  fixedColumn,
  type ListColumn,
  listColumn,
  type StructColumn,
  structColumn,
  type Values,
  viewAs,
} from './column.js'
import { nullColumn } from './column-scalars.js'
import { checkOffset, copyBytes } from './copy-bytes.js'
import { sliceColumn } from './slice.js'
import { decodeDictionary } from './take.js'
import type { DataType } from './types.js'

/** Copies columns end to end into `memory`, even a single one. Only a dictionary that all of them use is not copied. */
export function concatColumns(type: DataType, columns: readonly Column[], memory: Allocator = heap): Column {
  const parts = columns.filter((column) => column.length > 0)
  if (parts.length === 0) return nullColumn(type, 0)
  const length = parts.reduce((total, part) => total + part.length, 0)
  const hasNulls = parts.some((part) => part.validity && !allSet(part.validity, part.length))
  const validity = hasNulls ? concatBits(parts, (part) => part.validity, length, memory) : undefined

  switch (parts[0]!.layout) {
    case 'fixed': {
      const values = (parts as FixedColumn[]).map((part) => part.values)
      return fixedColumn(type, viewAs(arrayTypeOf(type), concatArrays(values, memory)), validity)
    }
    case 'bits': {
      const bits = concatBits(parts as BitsColumn[], (part) => part.bits, length, memory)
      return bitsColumn(type, length, bits, validity)
    }
    case 'bytes':
    case 'dictionary':
      return concatStrings(type, parts as (BytesColumn | DictionaryColumn)[], length, validity, memory)
    case 'list': {
      const lists = parts as ListColumn[]
      const items = lists.map(({ items, offsets }) => sliceColumn(items, offsets[0]!, offsets.at(-1)!))
      const offsets = concatOffsets(lists, length, memory)
      return listColumn(type, offsets, concatColumns(items[0]!.type, items, memory), validity)
    }
    case 'struct': {
      const structs = parts as StructColumn[]
      const children = structs[0]!.children.map((child, i) =>
        concatColumns(
          child.type,
          structs.map((part) => part.children[i]!),
          memory,
        ),
      )
      return structColumn(type, length, children, validity)
    }
  }
}

export function concatBatches(types: readonly DataType[], batches: readonly Batch[], memory: Allocator = heap): Batch {
  return {
    length: batches.reduce((total, batch) => total + batch.length, 0),
    columns: types.map((type, i) =>
      concatColumns(
        type,
        batches.map((batch) => batch.columns[i]!),
        memory,
      ),
    ),
  }
}

export function concatArrays(arrays: readonly Values[], memory: Allocator): Uint8Array {
  const bytes = arrays.reduce((total, array) => total + array.byteLength, 0)
  const joined = memory.allocate(Uint8Array, bytes)
  let at = 0
  for (const array of arrays) {
    copyBytes(viewAs(Uint8Array, array), joined, at)
    at += array.byteLength
  }
  return joined
}

function concatBits<Part extends Column>(
  parts: readonly Part[],
  bitsOf: (part: Part) => Uint8Array | undefined,
  length: number,
  memory: Allocator,
): Uint8Array {
  const bits = memory.allocate(Uint8Array, bitmapBytes(length))
  let at = 0
  for (const part of parts) {
    copyBits(bitsOf(part), 0, bits, at, part.length)
    at += part.length
  }
  return bits
}

/** Four at a time, since V8 checks both arrays again on every turn of a loop. */
function addToEach(values: Int32Array, shift: number, out: Int32Array): void {
  const by = shift | 0
  let i = 0
  for (const end = out.length - 3; i < end; i += 4) {
    out[i] = (values[i]! + by) | 0
    out[i + 1] = (values[i + 1]! + by) | 0
    out[i + 2] = (values[i + 2]! + by) | 0
    out[i + 3] = (values[i + 3]! + by) | 0
  }
  for (; i < out.length; i++) out[i] = values[i]! + by
}

function concatOffsets(parts: readonly (BytesColumn | ListColumn)[], rows: number, memory: Allocator): Int32Array {
  const joined = memory.allocate(Int32Array, rows + 1)
  let at = 0
  let total = 0
  for (const { offsets, length } of parts) {
    const shift = total - offsets[0]!
    total = checkOffset(offsets[length]! + shift)
    addToEach(offsets, shift, joined.subarray(at, at + length))
    at += length
  }
  joined[rows] = total
  return joined
}

/** The one dictionary of all the parts. A part of nulls alone reads no entry, so it fits any. */
function commonDictionary(parts: readonly (BytesColumn | DictionaryColumn)[]): Dictionary | undefined {
  const dictionary = parts.find((part) => part.layout === 'dictionary')?.dictionary
  const fits = (part: BytesColumn | DictionaryColumn) =>
    part.layout === 'dictionary'
      ? part.dictionary.id === dictionary?.id
      : part.validity !== undefined && countBits(part.validity, part.length) === 0
  return dictionary && parts.every(fits) ? dictionary : undefined
}

function concatStrings(
  type: DataType,
  parts: readonly (BytesColumn | DictionaryColumn)[],
  length: number,
  validity: Uint8Array | undefined,
  memory: Allocator,
): Column {
  const dictionary = commonDictionary(parts)
  if (dictionary !== undefined) {
    const indices = parts.map((part) => (part.layout === 'dictionary' ? part.indices : new Int32Array(part.length)))
    return dictionaryColumn(viewAs(Int32Array, concatArrays(indices, memory)), dictionary, validity)
  }
  const plain = parts.map((part) => (part.layout === 'dictionary' ? decodeDictionary(part) : part))
  const offsets = concatOffsets(plain, length, memory)
  const used = plain.map((part) => part.data.subarray(part.offsets[0], part.offsets[part.length]))
  return bytesColumn(type, offsets, concatArrays(used, memory), validity)
}
