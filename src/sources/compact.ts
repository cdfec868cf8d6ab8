import type { Allocator } from '../core/allocator.js'
import { bitmapBytes, copyBits, countBits } from '../core/bitmap.js'
import {
  type BytesColumn,
  type Column,
  type DictionaryColumn,
  dictionaryColumn,
  newDictionary,
} from '../core/column.js'
import { scalarAt } from '../core/column-scalars.js'
import { concatColumns } from '../core/concat.js'
import { sliceColumn } from '../core/slice.js'
import { takeInt32 } from '../core/take.js'
import type { DataType } from '../core/types.js'
import { Interner } from '../executor/hash/interner.js'
import { dictionaryLimit } from './dictionary-choice.js'
import { memoryFor } from './memory.js'

type Strings = BytesColumn | DictionaryColumn

const ROWS_BETWEEN_CHECKS = 1 << 16

/** Copies the parts of a column into the form that repeated queries read fastest. */
export function compactColumn(type: DataType, parts: readonly Column[]): Column {
  const rows = parts.reduce((total, part) => total + part.length, 0)
  const memory = memoryFor(rows)
  const strings = parts as readonly Strings[]
  const limit = type.kind === 'string' ? limitOf(strings, rows) : 0
  const encoded = limit > 0 ? encode(strings, rows, limit, memory) : undefined
  return encoded ?? concatColumns(type, parts, memory)
}

function limitOf(parts: readonly Strings[], rows: number): number {
  let part = 0
  let start = 0
  return dictionaryLimit(rows, (row) => {
    while (row >= start + parts[part]!.length) start += parts[part++]!.length
    return scalarAt(parts[part]!, row - start)
  })
}

/** Gives up where there are too many different strings. */
function encode(parts: readonly Strings[], rows: number, limit: number, memory: Allocator): Column | undefined {
  const interner = new Interner()
  const indices = memory.allocate(Int32Array, rows)
  const idsByDictionary = new Map<string, Int32Array>()
  const validity = memory.allocate(Uint8Array, bitmapBytes(rows))
  let at = 0
  for (const part of parts) {
    copyBits(part.validity, 0, validity, at, part.length)
    for (let start = 0; start < part.length; start += ROWS_BETWEEN_CHECKS) {
      const piece = sliceColumn(part, start, Math.min(start + ROWS_BETWEEN_CHECKS, part.length))
      if (piece.layout === 'bytes') interner.intern(piece, indices.subarray(at, at + piece.length))
      else {
        const { id, entries } = piece.dictionary
        if (!idsByDictionary.has(id)) {
          idsByDictionary.set(id, new Int32Array(entries.length))
          interner.intern(entries, idsByDictionary.get(id)!)
        }
        indices.set(takeInt32(idsByDictionary.get(id)!, piece.indices), at)
      }
      if (interner.size > limit) return undefined
      at += piece.length
    }
  }
  if (interner.size === 0) return undefined
  const entries = concatColumns(parts[0]!.type, [interner.entries()], memory) as BytesColumn
  return dictionaryColumn(
    indices,
    newDictionary(entries, true),
    countBits(validity, rows) < rows ? validity : undefined,
  )
}
