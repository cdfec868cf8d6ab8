import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js'
import { dataViewOf } from '../../../core/copy-bytes.js'
import { corrupt } from './failure.js'

/** A struct of parquet.thrift. Its fields go by number, and a damaged file can put anything in them. */
export type Struct = { readonly [field: `field_${number}`]: unknown }

/** The struct at the start of `bytes`, and how many bytes it takes. */
export function readStruct(bytes: Uint8Array): [struct: Struct, length: number] {
  const reader = { view: dataViewOf(bytes), offset: 0 }
  return [deserializeTCompactProtocol(reader), reader.offset]
}

export function asCount(value: unknown, what: string): number {
  const count = typeof value === 'bigint' ? Number(value) : value
  return Number.isSafeInteger(count) && (count as number) >= 0 ? (count as number) : corrupt(`${what} is not valid`)
}

export const asStruct = (value: unknown): Struct | undefined =>
  typeof value === 'object' ? (value as Struct) : undefined
export const asStructs = (value: unknown): readonly Struct[] => (Array.isArray(value) ? value : [])

export function asText(value: unknown): string {
  return value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length).toString() : ''
}
