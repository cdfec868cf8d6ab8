import { fail } from '../../core/errors.js'
import { supertype } from '../../core/functions/supertype.js'
import {
  type DataType,
  formatType,
  integerRange,
  isFloat,
  isNumeric,
  type NamedType,
  sameType,
  types,
} from '../../core/types.js'

export interface FileColumns {
  readonly path: string
  readonly columns: readonly NamedType[]
}

/** Whether a number of one type is always the same number in another. */
function keepsNumbers(from: DataType, to: DataType): boolean {
  if (isFloat(from)) return true
  const [least, greatest] = integerRange(from)!
  if (isFloat(to)) return from.kind !== 'decimal' && greatest < 2 ** 53
  const scaleOf = (type: DataType) => (type.kind === 'decimal' ? type.scale : 0)
  if (scaleOf(to) < scaleOf(from)) return false
  const factor = 10n ** BigInt(scaleOf(to) - scaleOf(from))
  const [floor, ceiling] = integerRange(to)!
  return floor <= least * factor && greatest * factor <= ceiling
}

/** The type that holds the values of both without rounding any. Structs get the fields of both. */
function unifyTypes(a: DataType, b: DataType): DataType | undefined {
  if (sameType(a, b)) return a
  if (a.kind === 'list' && b.kind === 'list') {
    const item = unifyTypes(a.item, b.item)
    return item && types.list(item)
  }
  if (a.kind === 'map' && b.kind === 'map') {
    const [key, value] = [unifyTypes(a.key, b.key), unifyTypes(a.value, b.value)]
    return key && value && types.map(key, value)
  }
  if (a.kind === 'struct' && b.kind === 'struct') {
    const fields = new Map(a.fields.map(({ name, type }) => [name, type]))
    for (const { name, type } of b.fields) {
      const unified = unifyTypes(fields.get(name) ?? type, type)
      if (!unified) return undefined
      fields.set(name, unified)
    }
    return { kind: 'struct', fields: [...fields].map(([name, type]) => ({ name, type })) }
  }
  const type = supertype(a, b)
  return type && isNumeric(a) && isNumeric(b) && !(keepsNumbers(a, type) && keepsNumbers(b, type)) ? undefined : type
}

/** The columns of all files by name, in the order in which they first occur. A stated type takes the place of theirs. */
export function unifyColumns(
  files: readonly FileColumns[],
  statedTypes: ReadonlyMap<string, DataType> = new Map(),
): NamedType[] {
  const found = new Map<string, DataType>()
  const seen = new Set<readonly NamedType[]>()
  for (const { path, columns } of files) {
    if (seen.size === seen.add(columns).size) continue
    const names = new Set<string>()
    for (const { name, type } of columns) {
      if (names.size === names.add(name).size) {
        fail('DUPLICATE_COLUMN', `${path} has two columns named "${name}". Write it again with distinct names.`)
      }
      const unified = statedTypes.get(name) ?? unifyTypes(found.get(name) ?? type, type)
      found.set(name, unified ?? refuse(files, path, name, type))
    }
  }
  return [...found].map(([name, type]) => ({ name, type }))
}

function refuse(files: readonly FileColumns[], path: string, name: string, type: DataType): never {
  const others = files.flatMap((file) => {
    const column = file.columns.find((other) => other.name === name)
    return column ? { path: file.path, type: column.type } : []
  })
  const other = others.find((candidate) => !unifyTypes(candidate.type, type)) ?? others[0]!
  return fail(
    'TYPE_MISMATCH',
    `The column "${name}" is ${formatType(other.type)} in ${other.path} but ${formatType(type)} in ${path}, and no ` +
      'type holds both exactly. State its type in the schema option, or scan the files apart.',
  )
}
