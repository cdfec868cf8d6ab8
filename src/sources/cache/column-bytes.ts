import { deserialize, serialize } from 'node:v8'
import type { ArrayType, Column, Values } from '../../core/column.js'
import { memoryFor } from '../memory.js'

const ARRAYS: readonly ArrayType[] = [
  Uint8Array,
  Uint16Array,
  Uint32Array,
  BigUint64Array,
  Int8Array,
  Int16Array,
  Int32Array,
  BigInt64Array,
  Float32Array,
  Float64Array,
]
/** Two float64: the size of the outline, and that of the whole. */
const PREFIX_BYTES = 16

/** Stands for an array in the outline of a column. */
interface Place {
  readonly array: number
  readonly offset: number
  readonly length: number
}

const aligned = (bytes: number): number => Math.ceil(bytes / 8) * 8

/** Copies plain data, with what `replace` gives in place of each object that it knows. */
function mapData(value: unknown, replace: (part: object) => unknown): unknown {
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => mapData(item, replace))
  return replace(value) ?? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, mapData(part, replace)]))
}

/** A column's outline and then its arrays as they lie in memory, so that reading it back copies nothing. */
export function encodeColumn(column: Column): Uint8Array {
  const arrays: [offset: number, values: Values][] = []
  let size = 0
  const place = (part: object): Place | undefined => {
    const array = ARRAYS.findIndex((Type) => part instanceof Type)
    if (array < 0) return undefined
    const [offset, values] = [size, part as Values]
    arrays.push([offset, values])
    size += aligned(values.byteLength)
    return { array, offset, length: values.length }
  }
  const outline = serialize(mapData(column, place))
  const start = PREFIX_BYTES + aligned(outline.length)
  const bytes = memoryFor(column.length).allocate(Uint8Array, start + size)
  new Float64Array(bytes.buffer, bytes.byteOffset, 2).set([outline.length, bytes.length])
  bytes.set(outline, PREFIX_BYTES)
  for (const [offset, { buffer, byteOffset, byteLength }] of arrays) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), start + offset)
  }
  return bytes
}

/** Gives `undefined` for bytes that were cut short. */
export function decodeColumn(stored: Uint8Array): Column | undefined {
  if (stored.length < PREFIX_BYTES) return undefined
  const bytes = stored.byteOffset % 8 === 0 ? stored : new Uint8Array(stored)
  const [outlineBytes, size] = new Float64Array(bytes.buffer, bytes.byteOffset, 2)
  if (size !== bytes.length) return undefined
  const start = bytes.byteOffset + PREFIX_BYTES + aligned(outlineBytes!)
  const view = (part: object): Values | undefined => {
    if (!('array' in part)) return undefined
    const { array, offset, length } = part as Place
    return new ARRAYS[array]!(bytes.buffer, start + offset, length)
  }
  return mapData(deserialize(bytes.subarray(PREFIX_BYTES, PREFIX_BYTES + outlineBytes!)), view) as Column
}
