import { isValid } from '../../core/bitmap.js'
import { BytesBuilder } from '../../core/bytes-builder.js'
import { type Batch, type BytesColumn, bytesColumn, type Column, type FixedColumn } from '../../core/column.js'
import { columnFromScalars, nullColumn, scalarAt } from '../../core/column-scalars.js'
import { call, newField } from '../../core/expr.js'
import { formatScalar } from '../../core/scalar-text.js'
import type { Task } from '../../core/task.js'
import { type DataType, isFloat, isNumeric, types } from '../../core/types.js'
import { compileProjection } from '../../executor/compile/index.js'
import { flat } from '../../executor/compile/text/spans.js'
import { bitsFrom, eachRow, increase, item, routines } from '../../executor/routine.js'
import { Arena } from '../../executor/scratch.js'
import { APOSTROPHE, MAY_NEED_ESCAPE, needsEscape } from './formulas.js'
import { SPACE } from './routines.js'
import { swapMarkBytes } from './values.js'

const QUOTE = 0x22
const BOM_START = 0xef

export interface Format {
  readonly separator: string
  readonly lineTerminator: string
  readonly nullValue: string
  readonly decimalComma: boolean
  readonly escapeFormulas: boolean
}

/** One binary value: the lines of some rows. */
export interface Lines extends Batch {
  readonly columns: readonly [BytesColumn]
  readonly tag: { readonly escaped: number }
}

/** Each column has four addresses: of its offsets, data and validity (or 0), and of the mark that follows its cells. */
const joinCells = routines(() => ({
  params: 'columns last rows out nullStart nullSize lineSize',
  locals: 'column from size done address',
  body: `${eachRow(`
    (local.set $column %columns)
    (loop $cells
      (local.set $address ${item('(i32.load %column)')})
      (local.set $from (i32.add (i32.load offset=4 %column) (i32.load %address)))
      (local.set $size (i32.sub (i32.load offset=4 %address) (i32.load %address)))
      (if (local.tee $address (i32.load offset=8 %column)) (then
        (if (i32.eqz (i32.and ${bitsFrom('%address', '%row')} #1))
          (then (local.set $from %nullStart) (local.set $size %nullSize)))))
      (local.set $done #0)
      (loop $copy
        (v128.store (i32.add %out %done) (v128.load (i32.add %from %done)))
        (br_if $copy (i32.lt_u (local.tee $done (i32.add %done #16)) %size)))
      ${increase('out', '%size')}
      (i32.store %out (i32.load offset=12 %column))
      ${increase('out', '#1')}
      (br_if $cells (i32.le_u (local.tee $column (i32.add %column #16)) %last)))
    ${increase('out', '(i32.sub %lineSize #1)')}`)}
    (return %out)`,
}))

/** A whole float keeps its point, so that readers take it for one. */
function formatFloats({ values, type, length }: FixedColumn): BytesColumn {
  const out = new BytesBuilder(types.string, length, length * 20)
  for (let row = 0; row < length; row++) {
    const value = values[row] as number
    const text = formatScalar(value, type)
    out.appendString(Number.isInteger(value) && !/[.e]/.test(text) ? `${text}.0` : text)
  }
  return out.finish()
}

export function formatterOf(type: DataType): (column: Column, arena: Arena) => Column {
  if (isFloat(type)) return (column) => ({ ...formatFloats(column as FixedColumn), validity: column.validity })
  if (type.kind === 'null') return ({ length }) => nullColumn(types.string, length)
  if (type.kind === 'binary') {
    return (column) => {
      const values = Array.from({ length: column.length }, (_, row) => scalarAt(column, row))
      return columnFromScalars(
        values.map((value) => value && formatScalar(value, type)),
        types.string,
      )
    }
  }
  const field = newField('value', type)
  const cast = compileProjection([call('cast', [field], types.string, { strict: true })], [field])
  return (column, arena) => cast({ length: column.length, columns: [column] }, arena)[0]!
}

/** Turns batches of one schema into lines. */
export class Encoder {
  /** How many cells have been given an apostrophe. */
  escaped = 0
  readonly #format: Format
  readonly #formatters: ReturnType<typeof formatterOf>[] = []
  /** Every common separator is quoted, so that no reader which guesses at it can cut a value. */
  readonly #needsQuotes = new Uint8Array(256)
  readonly #nullWord: Buffer

  constructor(format: Format) {
    this.#format = format
    this.#nullWord = Buffer.from(format.nullValue)
    for (const byte of Buffer.from(`",;|\t\r\n${format.separator}`)) this.#needsQuotes[byte] = 1
  }

  encode({ columns, length }: Batch, arena: Arena): Uint8Array {
    const { separator, lineTerminator } = this.#format
    const table = arena.allocate(Int32Array, columns.length * 4)
    let size = length * (columns.length * (1 + this.#nullWord.length) + lineTerminator.length)
    for (const [i, column] of columns.entries()) {
      const { offsets, data, validity } = this.#cells(column, i, arena)
      const mark = i === columns.length - 1 ? lineTerminator : separator
      const addresses = [offsets, data, validity].map((array) => (array ? arena.addressOf(array) : 0))
      table.set([...addresses, Buffer.from(mark).readUIntLE(0, mark.length)], i * 4)
      size += offsets[length]! - offsets[0]!
    }
    const out = arena.allocate(Uint8Array, size)
    const [first, nulls] = [table.byteOffset, arena.addressOf(this.#nullWord)]
    const last = first + (columns.length - 1) * 16
    const end = joinCells()(first, last, length, out.byteOffset, nulls, this.#nullWord.length, lineTerminator.length)
    return out.subarray(0, end - out.byteOffset)
  }

  #cells(column: Column, position: number, arena: Arena): BytesColumn {
    if (column.type.kind === 'string') return this.#quote(flat(column, arena), arena)
    this.#formatters[position] ??= formatterOf(column.type)
    const text = flat(this.#formatters[position](column, arena), arena)
    if (this.#format.decimalComma && isNumeric(column.type)) swapMarkBytes(text.data)
    return text
  }

  #quote({ data, offsets, length, validity }: BytesColumn, arena: Arena): BytesColumn {
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.length)
    const out = arena.allocate(Uint8Array, (offsets[length]! - offsets[0]!) * 2 + length * 3)
    const ends = arena.allocate(Int32Array, length + 1)
    const [needsQuotes, nullWord, { escapeFormulas }] = [this.#needsQuotes, this.#nullWord, this.#format]
    let at = 0
    ends[0] = 0
    for (let row = 0; row < length; ends[++row] = at) {
      if (!isValid(validity, row)) continue
      const start = offsets[row]!
      const end = offsets[row + 1]!
      const first = start < end ? data[start]! : SPACE
      let quoted = Number(first === SPACE || first === BOM_START || data[end - 1] === SPACE)
      if (end - start === nullWord.length && nullWord.compare(data, start, end) === 0) quoted = 1
      for (let i = start; i < end; i++) quoted |= needsQuotes[data[i]!]!
      if (quoted) out[at++] = QUOTE
      if (escapeFormulas && MAY_NEED_ESCAPE[first] && needsEscape(bytes.toString('utf8', start, end))) {
        out[at++] = APOSTROPHE
        this.escaped++
      }
      for (let i = start; i < end; i++) {
        out[at++] = data[i]!
        if (data[i] === QUOTE) out[at++] = QUOTE
      }
      if (quoted) out[at++] = QUOTE
    }
    return bytesColumn(types.string, ends, out, validity)
  }
}

const encoders = new WeakMap<Format, Encoder>()

export const encodeCsv: Task<Format, Batch, Lines> = {
  name: 'encodeCsv',
  *run(format, batch) {
    const encoder = encoders.get(format) ?? new Encoder(format)
    encoders.set(format, encoder)
    const arena = new Arena()
    try {
      encoder.escaped = 0
      const bytes = encoder.encode(batch, arena)
      const lines = bytesColumn(types.binary, Int32Array.of(0, bytes.length), bytes)
      yield { length: 1, columns: [lines], tag: { escaped: encoder.escaped } }
    } finally {
      arena.release()
    }
  },
}
