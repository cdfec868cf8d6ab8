import { fail } from '../../core/errors.js'
import type { DataType, NamedType } from '../../core/types.js'

/** Refuses a `schema` option that names a column which no file has, since that is most likely misspelt. */
export function checkStated(
  stated: ReadonlyMap<string, DataType>,
  columns: readonly NamedType[],
  source: string,
): void {
  const names = new Set(columns.map(({ name }) => name))
  const unknown = [...stated.keys()].find((name) => !names.has(name))
  if (unknown === undefined) return
  const listed = [...names].slice(0, 20).join(', ') + (names.size > 20 ? ', …' : '')
  fail('COLUMN_NOT_FOUND', `The schema option names "${unknown}", which ${source} lacks. Its columns are ${listed}.`)
}
