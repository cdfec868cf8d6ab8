import { isValid } from '../core/bitmap.js'
import { type Batch, type BytesColumn, bytesColumn, type Column, type StructColumn } from '../core/column.js'
import { checkOffset } from '../core/copy-bytes.js'
import type { Task } from '../core/task.js'
import { type DataType, formatType, isNumeric, type StructType, types } from '../core/types.js'
import { flat } from '../executor/compile/text/spans.js'
import { type Arena, withArena } from '../executor/scratch.js'
import { formatterOf } from './csv/encode.js'

const [QUOTE, COMMA, COLON, NEWLINE, BACKSLASH] = [0x22, 0x2c, 0x3a, 0x0a, 0x5c]
const [LAST_DIGIT, OPEN_OBJECT, CLOSE_OBJECT] = [0x39, 0x7b, 0x7d]
const NULL = Buffer.from('null')
/** What stands in a string for each byte that JSON does not allow there. */
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
)

class Output {
  bytes = new Uint8Array(1 << 16)
  length = 0

  byte(value: number): void {
    this.reserve(1)
    this.bytes[this.length++] = value
  }

  copy(source: Uint8Array, start: number, end: number): void {
    this.reserve(end - start)
    const { bytes } = this
    let at = this.length
    for (let i = start; i < end; i++) bytes[at++] = source[i]!
    this.length = at
  }

  string(source: Uint8Array, start: number, end: number): void {
    this.byte(QUOTE)
    let plainStart = start
    for (let i = start; i < end; i++) {
      const byte = source[i]!
      if (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH) continue
      this.copy(source, plainStart, i)
      this.copy(ESCAPES[byte]!, 0, ESCAPES[byte]!.length)
      plainStart = i + 1
    }
    this.copy(source, plainStart, end)
    this.byte(QUOTE)
  }

  private reserve(size: number): void {
    if (this.length + size > this.bytes.length) this.grow(checkOffset(this.length + size))
  }

  private grow(needed: number): void {
    const bytes = new Uint8Array(Math.max(needed, this.bytes.length * 2))
    bytes.set(this.bytes)
    this.bytes = bytes
  }
}

/** Writes the JSON of a row's value. */
type Writer = (row: number, out: Output) => void

const formatters = new Map<string, ReturnType<typeof formatterOf>>()

function formatter(type: DataType): ReturnType<typeof formatterOf> {
  const key = formatType(type)
  if (!formatters.has(key)) formatters.set(key, formatterOf(type))
  return formatters.get(key)!
}

function flatWriter(column: Column, arena: Arena): Writer {
  const { type } = column
  const { offsets, data } = flat(type.kind === 'string' ? column : formatter(type)(column, arena), arena)
  if (type.kind === 'boolean') return (row, out) => out.copy(data, offsets[row]!, offsets[row + 1]!)
  if (!isNumeric(type)) return (row, out) => out.string(data, offsets[row]!, offsets[row + 1]!)
  return (row, out) => {
    const end = offsets[row + 1]!
    // JSON has no NaN or Infinity, so they are strings.
    if (data[end - 1]! > LAST_DIGIT) out.string(data, offsets[row]!, end)
    else out.copy(data, offsets[row]!, end)
  }
}

function objectWriter({ fields }: StructType, children: readonly Column[], arena: Arena): Writer {
  const keys = fields.map(({ name }, i) => Buffer.from(`${i > 0 ? ',' : ''}${JSON.stringify(name)}:`))
  const values = children.map((child) => writerOf(child, arena))
  return (row, out) => {
    out.byte(OPEN_OBJECT)
    for (let i = 0; i < keys.length; i++) {
      out.copy(keys[i]!, 0, keys[i]!.length)
      values[i]!(row, out)
    }
    out.byte(CLOSE_OBJECT)
  }
}

function sequenceWriter(offsets: Int32Array, brackets: string, item: Writer): Writer {
  const [open, close] = [brackets.charCodeAt(0), brackets.charCodeAt(1)]
  return (row, out) => {
    out.byte(open)
    for (let i = offsets[row]!; i < offsets[row + 1]!; i++) {
      if (i > offsets[row]!) out.byte(COMMA)
      item(i, out)
    }
    out.byte(close)
  }
}

function valueWriter(column: Column, arena: Arena): Writer {
  const { type } = column
  if (column.layout === 'struct') return objectWriter(type as StructType, column.children, arena)
  if (column.layout !== 'list') return flatWriter(column, arena)
  if (type.kind !== 'map' || type.key.kind !== 'string') {
    return sequenceWriter(column.offsets, '[]', writerOf(column.items, arena))
  }
  const [key, value] = (column.items as StructColumn).children.map((child) => writerOf(child, arena))
  return sequenceWriter(column.offsets, '{}', (entry, out) => {
    key!(entry, out)
    out.byte(COLON)
    value!(entry, out)
  })
}

function writerOf(column: Column, arena: Arena): Writer {
  // No row asks for a value of an empty column.
  if (column.length === 0) return () => {}
  const write = valueWriter(column, arena)
  const { validity } = column
  if (!validity) return write
  return (row, out) => (isValid(validity, row) ? write(row, out) : out.copy(NULL, 0, NULL.length))
}

/** One value, which holds whole lines. */
interface Encoded extends Batch {
  readonly columns: readonly [BytesColumn]
  /** Keeps it from being joined to others. */
  readonly tag: object
}

export const encodeJsonLines: Task<StructType, Batch, Encoded> = {
  name: 'encode-json-lines',
  *run(rowType, { columns, length }) {
    const out = new Output()
    withArena((arena) => {
      const write = objectWriter(rowType, columns, arena)
      for (let row = 0; row < length; row++) {
        write(row, out)
        out.byte(NEWLINE)
      }
    })
    const lines = bytesColumn(types.binary, Int32Array.of(0, out.length), out.bytes.subarray(0, out.length))
    yield { tag: {}, length: 1, columns: [lines] }
  },
}
