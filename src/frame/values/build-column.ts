import { isMap } from 'node:util/types'
import { type Allocator, heap } from '../../core/allocator.js'
import { newBitmap, setBit } from '../../core/bitmap.js'
import { bitsColumn, type Column, fixedColumn, listColumn, structColumn } from '../../core/column.js'
import { nullColumn, validityOf } from '../../core/column-scalars.js'
import { fail } from '../../core/errors.js'
import { type DataType, formatType, itemTypeOf, type StructType } from '../../core/types.js'
import { buildFixed } from './build-fixed.js'
import { buildText } from './build-text.js'
import { failToFit, type Place } from './fit.js'
import { fieldPlace, flatten, isList, isMissing, isRecord, keysOf, pluck } from './nested.js'

/** Copies JS values into a column of a known type. Both null and undefined stand for null. */
export function buildColumn(input: ArrayLike<unknown>, type: DataType, place: Place, memory: Allocator = heap): Column {
  const { length } = input
  const validity = validityOf(input, memory)
  const checkAll = (fits: (value: unknown) => boolean): void => {
    for (let row = 0; row < length; row++) {
      if (!isMissing(input[row]) && !fits(input[row])) failToFit(input[row], type, place(row))
    }
  }

  switch (type.kind) {
    case 'null':
      checkAll(() => false)
      return nullColumn(type, length)
    case 'boolean':
      return bitsColumn(type, length, buildBits(input, type, place, memory), validity)
    case 'string':
    case 'binary':
      return buildText(input, type, validity, place, memory)
    case 'list':
    case 'map': {
      checkAll(
        type.kind === 'list'
          ? isList
          : (value) => (isMap(value) && !value.has(null) && !value.has(undefined)) || isRecord(value),
      )
      const { offsets, items, itemPlace } = flatten(input, place, memory)
      return listColumn(type, offsets, buildColumn(items, itemTypeOf(type), itemPlace, memory), validity)
    }
    case 'struct': {
      checkAll(isRecord)
      checkFields(input, type, place)
      const children = type.fields.map((field) =>
        buildColumn(pluck(input, field.name), field.type, fieldPlace(place, field.name), memory),
      )
      return structColumn(type, length, children, validity)
    }
    default:
      return fixedColumn(type, buildFixed(input, type, place, memory), validity)
  }
}

function buildBits(input: ArrayLike<unknown>, type: DataType, place: Place, memory: Allocator): Uint8Array {
  const bits = newBitmap(input.length, false, memory)
  for (let row = 0; row < input.length; row++) {
    const value = input[row]
    if (value === true) setBit(bits, row)
    else if (value !== false && !isMissing(value)) failToFit(value, type, place(row))
  }
  return bits
}

function checkFields(records: ArrayLike<unknown>, type: StructType, place: Place): void {
  const known = new Set(type.fields.map((field) => field.name))
  const extra = keysOf(records).find((key) => !known.has(key))
  if (extra === undefined) return
  const row = Array.from(records).findIndex((record) => !isMissing(record) && Object.hasOwn(record, extra))
  fail('INVALID_VALUE', `${place(row)}: ${formatType(type)} has no field "${extra}". Remove it, or add it to the type.`)
}
