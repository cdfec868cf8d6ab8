import { isTypedArray } from 'node:util/types'
import { arrayTypeOf, type Column, fixedColumn } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Table } from '../../core/source.js'
import { type DataType, type NamedType, type Schema, types } from '../../core/types.js'
import { memoryFor, memoryTable } from '../../sources/memory.js'
import { checkObject, checkType } from '../arguments.js'
import { buildColumn } from './build-column.js'
import { describeValue } from './fit.js'
import { inferType } from './infer.js'
import { isList, isRecord, keysOf, pluck } from './nested.js'

const TYPED_ARRAYS: Readonly<Record<string, DataType>> = {
  Int8Array: types.int8,
  Int16Array: types.int16,
  Int32Array: types.int32,
  BigInt64Array: types.int64,
  Uint8Array: types.uint8,
  Uint8ClampedArray: types.uint8,
  Uint16Array: types.uint16,
  Uint32Array: types.uint32,
  BigUint64Array: types.uint64,
  Float32Array: types.float32,
  Float64Array: types.float64,
}

/** Copies an array or typed array into a column. Without a type, it takes the one that fits all the values. */
export function columnFromJs(values: ArrayLike<unknown>, name: string, type?: DataType): Column {
  if (!isList(values)) {
    fail('INVALID_ARGUMENT', `Column "${name}" must be an array or a typed array, not ${describeValue(values)}.`)
  }
  const memory = memoryFor(values.length)
  const ownType = isTypedArray(values) ? TYPED_ARRAYS[values[Symbol.toStringTag]] : undefined
  if (ownType && (type ?? ownType).kind === ownType.kind) {
    const copy = memory.allocate(arrayTypeOf(ownType), values.length)
    copy.set(values as never)
    return fixedColumn(ownType, copy)
  }
  const place = (row: number) => `Column "${name}", row ${row}`
  return buildColumn(values, type ?? inferType(values, place), place, memory)
}

/** Checks a user's `schema`. */
export function columnsOfSchema(schema: Schema): NamedType[] {
  return Object.entries(checkObject('"schema"', schema)).map(([name, type]) => ({
    name,
    type: checkType(`The type of "${name}" in the schema`, type),
  }))
}

/** The common length of some columns. */
export function heightOf(names: readonly string[], columns: readonly { readonly length: number }[]): number {
  const height = columns[0]?.length ?? 0
  const odd = columns.findIndex((column) => column.length !== height)
  if (odd < 0) return height
  return fail(
    'INVALID_ARGUMENT',
    `Column "${names[odd]}" has ${columns[odd]!.length} values, but "${names[0]}" has ${height}. Give all one length.`,
  )
}

/** Copies `{ a: [1, 2] }` or `[{ a: 1 }, { a: 2 }]`. `schema` overrides the types of the columns that it names. */
export function tableFromJs(data: unknown, schema: Schema = {}): Table {
  const stated = new Map(columnsOfSchema(schema).map(({ name, type }) => [name, type]))
  const { names, valuesOf } = Array.isArray(data) ? readRows(data, stated) : readColumns(data, stated)
  const columns = names.map((name) => columnFromJs(valuesOf(name), name, stated.get(name)))
  return memoryTable(
    names.map((name, i) => ({ name, type: columns[i]!.type })),
    [{ length: Array.isArray(data) ? data.length : heightOf(names, columns), columns }],
  )
}

interface Input {
  readonly names: readonly string[]
  valuesOf(name: string): ArrayLike<unknown>
}

/** A key that a row lacks is null there, so a column that only the schema names is all null. */
function readRows(rows: readonly unknown[], stated: ReadonlyMap<string, DataType>): Input {
  const odd = rows.findIndex((row) => !isRecord(row))
  if (odd >= 0)
    fail('INVALID_ARGUMENT', `Row ${odd} must be an object such as { a: 1 }, not ${describeValue(rows[odd])}.`)
  return { names: [...new Set([...keysOf(rows), ...stated.keys()])], valuesOf: (name) => pluck(rows, name) }
}

function readColumns(columns: unknown, stated: ReadonlyMap<string, DataType>): Input {
  if (!isRecord(columns)) {
    fail('INVALID_ARGUMENT', `Expected columns, { a: [1, 2] }, or rows, [{ a: 1 }], not ${describeValue(columns)}.`)
  }
  const names = Object.keys(columns)
  if (names.length === 0) return readRows([], stated)
  const absent = [...stated.keys()].find((name) => !Object.hasOwn(columns, name))
  if (absent !== undefined) {
    fail('COLUMN_NOT_FOUND', `The schema names "${absent}", but the columns are: ${names.join(', ')}.`)
  }
  return { names, valuesOf: (name) => columns[name] as ArrayLike<unknown> }
}
