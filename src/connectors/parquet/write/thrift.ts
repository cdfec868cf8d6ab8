import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js'
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js'

/** Fields by their ids in parquet.thrift. A number is an i32, and a bigint an i64. */
export type Struct = Record<`field_${number}`, unknown>

export const ENCODINGS = { plain: 0, hybrid: 3, dictionary: 8 } as const

export function serialize(struct: Struct): Uint8Array {
  const writer = new ByteWriter(64)
  serializeTCompactProtocol(writer, struct)
  return writer.getBytes()
}

export const int32Bytes = (value: number): Uint8Array => new Uint8Array(Int32Array.of(value).buffer)
