import { IdentifierNode, type OperationNode, RawNode, sql } from 'kysely'
import type { DataType } from '../../core/types.js'
import { Refusal, type Sql } from './dialect.js'
import type { AnyColumn, AnySource } from './source.js'
import type { Translation } from './translate.js'

export type Value = Translation<unknown>

/** A column of a relation, which keeps its traits and its decoder however deeply it is nested. */
export interface Stored {
  readonly source: AnySource
  readonly column: AnyColumn
  readonly reference: Sql
  readonly notNull: boolean
}

/** What a field of the plan is in SQL. A column that SQL cannot compute with can still be passed along. */
export interface Binding {
  readonly value: Value | Refusal
  readonly stored?: Stored | undefined
  /** Whether the value is just a name. */
  readonly isBare?: boolean | undefined
}

export function computed(written: Sql, type: DataType, traits: Partial<Value> = {}): Binding {
  return { value: { sql: written, type, canFail: false, isConstant: false, size: 1, ...traits } }
}

const names = (node: OperationNode, name: string): boolean =>
  RawNode.is(node) &&
  node.parameters.length === 1 &&
  node.sqlFragments.every((fragment) => fragment === '') &&
  IdentifierNode.is(node.parameters[0]!) &&
  node.parameters[0].name === name

/** SQL that was written on a column's own name, on its `reference` instead. */
export function referring(written: Sql, name: string, reference: Sql): Sql {
  const replacement = reference.toOperationNode()
  const replace = (node: OperationNode): OperationNode => {
    if (names(node, name)) return replacement
    return RawNode.is(node) ? RawNode.create(node.sqlFragments, node.parameters.map(replace)) : node
  }
  const node = replace(written.toOperationNode())
  return node === replacement ? reference : sql`${{ toOperationNode: () => node }}`
}

export function withReference(stored: Omit<Stored, 'reference'>, reference: Sql): Binding {
  const { column, notNull } = stored
  const moved = { ...stored, reference }
  if (column.value instanceof Refusal) return { value: column.value, stored: moved }
  const value = referring(column.value, column.name, reference)
  const operand = { column: { ...column, value, reference, notNull } }
  return { ...computed(value, column.type, operand), stored: moved, isBare: value === reference }
}
