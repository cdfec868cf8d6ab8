import { isUint8Array } from 'node:util/types'
import type { Allocator } from '../../core/allocator.js'
import { BytesBuilder } from '../../core/bytes-builder.js'
import { type BytesColumn, type Column, dictionaryColumn, newDictionary, withValidity } from '../../core/column.js'
import type { DataType } from '../../core/types.js'
import { dictionaryLimit } from '../../sources/dictionary-choice.js'
import { failToFit, type Place } from './fit.js'
import { isMissing } from './nested.js'

/** A string or binary column. Strings that repeat enough are stored as a dictionary. */
export function buildText(
  input: ArrayLike<unknown>,
  type: DataType,
  validity: Uint8Array | undefined,
  place: Place,
  memory: Allocator,
): Column {
  const limit = type.kind === 'string' ? dictionaryLimit(input.length, (row) => input[row]) : 0
  const encoded = limit > 0 ? encode(input, limit, memory) : undefined
  if (!encoded) return withValidity(buildBytes(input, type, place, memory), validity)
  const { indices, distinct } = encoded
  const entries = buildBytes(
    distinct,
    type,
    (entry) => place(Array.prototype.indexOf.call(input, distinct[entry])),
    memory,
  )
  return dictionaryColumn(indices, newDictionary(entries, true), validity)
}

function encode(
  input: ArrayLike<unknown>,
  limit: number,
  memory: Allocator,
): { indices: Int32Array; distinct: unknown[] } | undefined {
  const indices = memory.allocate(Int32Array, input.length)
  const ids = new Map<unknown, number>()
  for (let row = 0; row < indices.length; row++) {
    const value = input[row]
    let id = isMissing(value) ? 0 : ids.get(value)
    if (id === undefined) {
      id = ids.size
      if (id === limit) return undefined
      ids.set(value, id)
    }
    indices[row] = id
  }
  return ids.size > 0 ? { indices, distinct: [...ids.keys()] } : undefined
}

function buildBytes(input: ArrayLike<unknown>, type: DataType, place: Place, memory: Allocator): BytesColumn {
  let size = 0
  for (let row = 0; row < input.length; row++) {
    const value = input[row]
    if (typeof value === 'string' ? value.isWellFormed() : type.kind === 'binary' && isUint8Array(value)) {
      size += (value as string | Uint8Array).length
    } else if (!isMissing(value)) failToFit(value, type, place(row))
  }

  const builder = new BytesBuilder(type, input.length, size)
  for (let row = 0; row < input.length; row++) {
    const value = input[row] ?? ''
    if (typeof value === 'string') builder.appendString(value)
    else builder.appendBytes(value as Uint8Array)
  }
  return builder.finish(memory)
}
