import { isValid } from '../core/bitmap.js'
import { type Batch, type BytesColumn, bytesColumn, type Column, type StructColumn } from '../core/column.js'
import { scalarAt } from '../core/column-scalars.js'
import { formatScalar } from '../core/scalar-text.js'
import type { Task } from '../core/task.js'
import { isFloat, isInteger, type StructType, types } from '../core/types.js'

/** The JSON text of a row's value. */
type Formatter = (row: number) => string

const CHUNK_CHARACTERS = 1 << 20

/** A whole float gets a point, so that it is read back as a float. JSON has no NaN or infinity, so they are strings. */
function floatJson(text: string): string {
  if (text.includes('.') || text.includes('e')) return text
  return Number.isFinite(Number(text)) ? `${text}.0` : `"${text}"`
}

function stringFormatter({ offsets, data }: BytesColumn): Formatter {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length)
  return (row) => JSON.stringify(bytes.toString('utf8', offsets[row], offsets[row + 1]))
}

function objectFormatter({ fields }: StructType, children: readonly Column[]): Formatter {
  const keys = fields.map(({ name }, i) => `${i > 0 ? ',' : ''}${JSON.stringify(name)}:`)
  const values = children.map(formatterOf)
  return (row) => {
    let text = '{'
    for (let i = 0; i < keys.length; i++) text += keys[i]! + values[i]!(row)
    return `${text}}`
  }
}

function sequenceFormatter(offsets: Int32Array, [open, close]: string, item: Formatter): Formatter {
  return (row) => {
    let text = open!
    for (let i = offsets[row]!; i < offsets[row + 1]!; i++) text += i > offsets[row]! ? `,${item(i)}` : item(i)
    return text + close
  }
}

function valueFormatter(column: Column): Formatter {
  const { type } = column
  if (column.layout === 'struct') return objectFormatter(type as StructType, column.children)
  if (column.layout === 'list') {
    if (type.kind !== 'map' || type.key.kind !== 'string') {
      return sequenceFormatter(column.offsets, '[]', formatterOf(column.items))
    }
    const [key, value] = (column.items as StructColumn).children.map(formatterOf)
    return sequenceFormatter(column.offsets, '{}', (i) => `${key!(i)}:${value!(i)}`)
  }
  if (column.layout === 'dictionary') {
    const entry = valueFormatter(column.dictionary.entries)
    return (row) => entry(column.indices[row]!)
  }
  if (column.layout === 'bytes' && type.kind === 'string') return stringFormatter(column)
  if (column.layout === 'fixed' && isInteger(type)) return (row) => String(column.values[row])
  const text: Formatter = (row) => formatScalar(scalarAt(column, row), type)
  if (isFloat(type)) return (row) => floatJson(text(row))
  return type.kind === 'boolean' || type.kind === 'decimal' ? text : (row) => JSON.stringify(text(row))
}

function formatterOf(column: Column): Formatter {
  const format = valueFormatter(column)
  const { validity } = column
  return validity ? (row) => (isValid(validity, row) ? format(row) : 'null') : format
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
    const format = objectFormatter(rowType, columns)
    for (let row = 0; row < length; ) {
      let text = ''
      while (row < length && text.length < CHUNK_CHARACTERS) text += `${format(row++)}\n`
      const data = new TextEncoder().encode(text)
      yield { tag: {}, length: 1, columns: [bytesColumn(types.binary, Int32Array.of(0, data.length), data)] }
    }
  },
}
