import { type Allocator, heap } from './allocator.js'
import { bitmapBytes, clearBit } from './bitmap.js'
import { type ArrayType, type BytesColumn, bytesColumn, type Values } from './column.js'
import { fail } from './errors.js'
import type { DataType } from './types.js'

const MAX_BYTES = 2 ** 31 - 1
/** Up to this many bytes, a loop is faster than a call into the runtime. */
const SHORT = 40
const encoder = new TextEncoder()

/** Builds one string or binary column, row by row. */
export class BytesBuilder {
  length = 0
  byteLength = 0
  private offsets: Int32Array
  private data: Uint8Array
  private validity: Uint8Array | undefined = undefined

  /** `rows` and `bytes` are what to expect; it grows past both. */
  constructor(
    private readonly type: DataType,
    rows = 16,
    bytes = rows * 8,
  ) {
    this.offsets = new Int32Array(rows + 1)
    this.data = new Uint8Array(Math.min(bytes, MAX_BYTES))
  }

  appendBytes(source: Uint8Array, start = 0, end = source.length): void {
    const at = this.byteLength
    const size = end - start
    if (at + size > this.data.length) this.growData(at + size)
    const { data } = this
    if (size > SHORT) data.set(source.subarray(start, end), at)
    else for (let i = 0; i < size; i++) data[at + i] = source[start + i]!
    this.endRow(at + size)
  }

  /** A lone surrogate, which UTF-8 cannot hold, becomes U+FFFD. */
  appendString(text: string): void {
    const at = this.byteLength
    const size = text.length
    if (at + size * 3 > this.data.length) this.growData(at + Buffer.byteLength(text))
    const { data } = this
    let seen = size > SHORT ? 0x80 : 0
    for (let i = 0; i < size && seen < 0x80; i++) {
      const unit = text.charCodeAt(i)
      data[at + i] = unit
      seen |= unit
    }
    this.endRow(at + (seen < 0x80 ? size : encoder.encodeInto(text, data.subarray(at)).written))
  }

  /** Each character is one byte. */
  appendLatin1(text: string): void {
    const at = this.byteLength
    const size = text.length
    if (at + size > this.data.length) this.growData(at + size)
    const { data } = this
    if (size > SHORT) Buffer.from(data.buffer).write(text, at, 'latin1')
    else for (let i = 0; i < size; i++) data[at + i] = text.charCodeAt(i)
    this.endRow(at + size)
  }

  appendNull(): void {
    this.endRow(this.byteLength)
    this.validity ??= new Uint8Array(bitmapBytes(this.offsets.length)).fill(0xff)
    clearBit(this.validity, this.length - 1)
  }

  /** The rows so far. On the heap they are views, and rows appended later leave them as they are. */
  finish(memory: Allocator = heap): BytesColumn {
    const keep = <Array extends Values>(Type: ArrayType<Array>, values: Array): Array => {
      if (memory === heap) return values
      const copy = memory.allocate(Type, values.length)
      copy.set(values as never)
      return copy
    }
    return bytesColumn(
      this.type,
      keep<Int32Array>(Int32Array, this.offsets.subarray(0, this.length + 1)),
      keep<Uint8Array>(Uint8Array, this.data.subarray(0, this.byteLength)),
      this.validity && keep<Uint8Array>(Uint8Array, this.validity.subarray(0, bitmapBytes(this.length))),
    )
  }

  private endRow(end: number): void {
    if (++this.length === this.offsets.length) this.growRows()
    this.offsets[this.length] = end
    this.byteLength = end
  }

  private growRows(): void {
    const offsets = new Int32Array(this.offsets.length * 2)
    offsets.set(this.offsets)
    this.offsets = offsets
    if (!this.validity) return
    const validity = new Uint8Array(bitmapBytes(offsets.length)).fill(0xff)
    validity.set(this.validity)
    this.validity = validity
  }

  private growData(needed: number): void {
    if (needed <= this.data.length) return
    if (needed > MAX_BYTES) {
      fail('LIMIT_EXCEEDED', `One batch of a ${this.type.kind} column would pass 2 GiB. Use smaller batches.`)
    }
    const data = new Uint8Array(Math.min(Math.max(needed, this.data.length * 2), MAX_BYTES))
    data.set(this.data.subarray(0, this.byteLength))
    this.data = data
  }
}
