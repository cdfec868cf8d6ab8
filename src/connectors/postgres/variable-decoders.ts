import { type Column, listColumn } from '../../core/column.js'
import { types } from '../../core/types.js'
import { UUID_LENGTH, UUID_POSITIONS } from '../uuid.js'
import { type Decoder, NO_WORDS, type Origin, resized } from '../wire/decoder.js'
import { DataDecoder, OffsetsDecoder } from '../wire/offsets-decoder.js'

/** Below this size, a loop copies faster than a call of `set`. */
const SHORT_BYTES = 96
const SPACE = 0x20

/** Copies values as they are, but for a header of `skip` bytes and, with `trim`, trailing spaces. */
export class BytesDecoder extends DataDecoder {
  protected readonly skip: number = 0
  protected readonly trim: boolean = false

  protected decode(view: DataView, cursors: Int32Array, firstRow: number, bytes: Buffer): void {
    const { offsets, skip, trim } = this
    let { data, dataView } = this
    let to = offsets[firstRow]!
    // Short values are copied in steps of eight bytes, which may run past their end.
    const lastStep = bytes.length - 8
    for (let i = 0, row = firstRow; i < cursors.length; i++, row++) {
      const at = cursors[i]! + 4
      const size = view.getInt32(at - 4)
      if (size < 0) {
        cursors[i] = at
        offsets[row + 1] = to
        this.setNull(row)
        continue
      }
      const start = at + skip
      let end = at + size
      cursors[i] = end
      if (trim) while (end > start && view.getUint8(end - 1) === SPACE) end--
      const next = to + end - start
      if (next + 8 > data.length) {
        this.grow(next + 8)
        data = this.data
        dataView = this.dataView
      }
      if (size > SHORT_BYTES || end > lastStep) {
        data.set(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start), to)
      } else {
        for (let from = start; from < end; from += 8, to += 8) {
          dataView.setInt32(to, view.getInt32(from, true), true)
          dataView.setInt32(to + 4, view.getInt32(from + 4, true), true)
        }
      }
      offsets[row + 1] = to = next
    }
  }
}

export class PaddedDecoder extends BytesDecoder {
  protected override readonly trim = true
}

/** The text follows a version byte. */
export class JsonbDecoder extends BytesDecoder {
  protected override readonly skip = 1
}

const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUInt16BE(),
)
const DASH = 0x2d

export class UuidDecoder extends DataDecoder {
  protected decode(view: DataView, cursors: Int32Array, firstRow: number): void {
    let to = this.offsets[firstRow]!
    const most = to + UUID_LENGTH * cursors.length
    if (most > this.data.length) this.grow(most)
    const { offsets, data, dataView } = this
    for (let i = 0, row = firstRow; i < cursors.length; i++, row++) {
      const at = cursors[i]! + 4
      if (view.getInt8(at - 4) < 0) {
        cursors[i] = at
        this.setNull(row)
      } else {
        cursors[i] = at + 16
        for (let k = 0; k < 16; k++) dataView.setUint16(to + UUID_POSITIONS[k]!, HEX_PAIRS[view.getUint8(at + k)]!)
        data[to + 8] = data[to + 13] = data[to + 18] = data[to + 23] = DASH
        to += UUID_LENGTH
      }
      offsets[row + 1] = to
    }
  }
}

/** An array is its number of dimensions, a flag, the item type, each dimension's length and start, then the items. */
export class ArrayDecoder extends OffsetsDecoder {
  #itemCursors = NO_WORDS

  constructor(
    private readonly items: Decoder,
    origin: Origin,
  ) {
    super(types.list(items.type), origin)
  }

  protected decode(view: DataView, cursors: Int32Array, firstRow: number, bytes: Buffer): void {
    const offsets = this.offsets
    let count = 0
    for (let i = 0, row = firstRow; i < cursors.length; i++, row++) {
      const at = cursors[i]! + 4
      const size = view.getInt32(at - 4)
      const end = at + Math.max(size, 0)
      cursors[i] = end
      if (size < 0) this.setNull(row)
      else if (view.getInt32(at) > 1) this.refuse('an array of several dimensions')
      if (count + (size >> 2) > this.#itemCursors.length) {
        this.#itemCursors = resized(this.#itemCursors, 2 * count + (size >> 2))
      }
      const itemCursors = this.#itemCursors
      for (let item = at + 20; item < end; item += 4 + Math.max(view.getInt32(item), 0)) itemCursors[count++] = item
      offsets[row + 1] = offsets[firstRow]! + count
    }
    this.items.append({ bytes, view, cursors: this.#itemCursors.subarray(0, count) })
  }

  protected build(validity: Uint8Array | undefined): Column {
    return listColumn(this.type, this.takeOffsets(), this.items.finish(), validity)
  }
}
