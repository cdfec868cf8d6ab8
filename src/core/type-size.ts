import { fail } from './errors.js'
import type { DataType } from './types.js'

const MAX_DEPTH = 128
const MAX_PARTS = 100_000

interface Size {
  readonly depth: number
  /** A type that is used twice counts twice, since its values are stored twice. */
  readonly parts: number
}

const FLAT: Size = { depth: 0, parts: 1 }
const known = new WeakMap<DataType, Size>()

function childrenOf(type: DataType): readonly DataType[] {
  if (type.kind === 'struct') return type.fields.map((field) => field.type)
  if (type.kind === 'map') return [type.key, type.value]
  return type.kind === 'list' ? [type.item] : []
}

function sizeOf(type: DataType, above: number): Size {
  if (type?.kind !== 'struct' && type?.kind !== 'list' && type?.kind !== 'map') return FLAT
  let size = known.get(type)
  if (above + (size?.depth ?? 1) > MAX_DEPTH) {
    fail('LIMIT_EXCEEDED', `A type is nested over ${MAX_DEPTH} deep. Flatten it, or keep the values as JSON text.`)
  }
  if (size) return size
  size = { depth: 1, parts: 1 }
  for (const child of childrenOf(type)) {
    const { depth, parts } = sizeOf(child, above + 1)
    size = { depth: Math.max(size.depth, depth + 1), parts: size.parts + parts }
  }
  if (size.parts > MAX_PARTS) {
    fail('LIMIT_EXCEEDED', `A type has over ${MAX_PARTS} fields, with those nested in it. Use a map or a list instead.`)
  }
  known.set(type, size)
  return size
}

/** Types and nested columns are walked by recursion, and field by field, which these limits make safe. */
export function withinLimits<Type extends DataType>(type: Type): Type {
  sizeOf(type, 0)
  return type
}
