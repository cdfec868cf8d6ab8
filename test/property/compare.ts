import type { DataFrame } from 'downdraft'
import { kinds } from './kinds.js'
import type { Query } from './query.js'
import type { TextRows } from './reference.js'
import type { Column } from './term.js'

type Cell = string | number | null

function textOf(value: unknown): string | null {
  if (value === null) return null
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex').toUpperCase().replace(/../g, '\\x$&')
  return Object.is(value, -0) ? '-0' : String(value)
}

export function textRows(frame: DataFrame): TextRows {
  return frame
    .toRows({ int64: 'bigint', temporal: 'string' })
    .map((row) => frame.columns.map((name) => textOf(Reflect.get(row, name))))
}

function canonical(text: string | null, { kind, looseZero }: Column): Cell {
  const cell = text === null ? null : kinds[kind].canonical(text)
  return looseZero && cell === 0 ? 0 : cell
}

function sameCell(a: Cell, b: Cell, { inexact }: Column): boolean {
  if (Object.is(a, b)) return true
  if (!inexact || typeof a !== 'number' || typeof b !== 'number') return false
  return Math.abs(a - b) <= 1e-7 + 1e-10 * Math.min(Math.abs(a), Math.abs(b))
}

/** Says how two results differ, if they do. */
export function difference({ columns, ordered }: Query, actual: TextRows, expected: TextRows): string | undefined {
  // Rows are paired by position, or else by their exact cells.
  const keyed = (rows: TextRows) =>
    rows.map((row, position) => {
      const cells = row.map((text, i) => canonical(text, columns[i]!))
      return { cells, key: ordered ? position : cells.filter((_, i) => !columns[i]!.inexact).join('\0') }
    })
  const unmatched = new Map<string | number, Cell[][]>()
  for (const { key, cells } of keyed(expected)) unmatched.set(key, [...(unmatched.get(key) ?? []), cells])

  const extra = keyed(actual).filter(({ key, cells }) => {
    const rivals = unmatched.get(key) ?? []
    const index = rivals.findIndex((rival) => cells.every((cell, i) => sameCell(cell, rival[i]!, columns[i]!)))
    if (index >= 0) rivals.splice(index, 1)
    return index < 0
  })
  const missing = [...unmatched.values()].flat()
  if (extra.length + missing.length === 0) return undefined

  const show = (cell: Cell) => (typeof cell === 'string' ? JSON.stringify(cell) : textOf(cell))
  const list = (sign: string, rows: Cell[][]) =>
    rows.slice(0, 2).map((row) => `${sign} ${row.map((cell, i) => `${columns[i]!.name}=${show(cell)}`).join(' ')}`)
  return [
    `${actual.length} rows for ${expected.length}: ${extra.length} wrong (+), ${missing.length} missing (-)`,
    ...list(
      '+',
      extra.map(({ cells }) => cells),
    ),
    ...list('-', missing),
  ].join('\n')
}
