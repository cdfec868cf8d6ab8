import { bothValid } from '../../core/bitmap.js'
import {
  type Batch,
  type BitsColumn,
  bitsColumn,
  type Column,
  type DictionaryColumn,
  dictionaryColumn,
} from '../../core/column.js'
import { types } from '../../core/types.js'
import { gather, gatherOrNull, nearby, splitMissing } from '../gather.js'
import type { Arena } from '../scratch.js'
import type { JoinTable } from './build.js'

/** Gives the build side's columns at some of its rows. With `outer`, a row of -1 gives nulls. */
export type PayloadReader = (rows: Int32Array, arena: Arena) => Column[]

/** Where a dictionary has one entry for each row, the rows are the indices, and only the nulls are gathered. */
export function payloadReader(payload: Batch, table: JoinTable, outer: boolean, home: Arena): PayloadReader {
  const isOwn = (column: Column): column is DictionaryColumn =>
    column.layout === 'dictionary' && table.ownDictionaries?.includes(column.dictionary.id) === true
  const { length } = payload
  const columns = payload.columns.flatMap((column) => {
    if (!isOwn(column)) return [column]
    return column.validity ? [bitsColumn(types.boolean, length, column.validity)] : []
  })
  const stored = nearby({ length, columns }, home)
  const anyOwn = payload.columns.some(isOwn)

  return (rows, arena) => {
    const found = (outer ? gatherOrNull : gather)(stored, rows, arena).columns
    const missing = outer && anyOwn ? splitMissing(rows, arena) : undefined
    let next = 0
    return payload.columns.map((column) => {
      if (!isOwn(column)) return found[next++]!
      const valid = column.validity && (found[next++] as BitsColumn).bits
      const validity = bothValid(valid, missing?.present, rows.length, arena)
      return dictionaryColumn(missing?.inRange ?? rows, column.dictionary, validity)
    })
  }
}
