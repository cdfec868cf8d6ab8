import { fail } from '../../core/errors.js'
import { type Expr, type Field, newField } from '../../core/expr.js'
import type { Assignment, Plan } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'

const MAX_LISTED = 20
const MAX_SUGGESTED = 3
/** Bounds the time that a suggestion takes. */
const MAX_COMPARED_LENGTH = 64

/** Counts insertions, deletions, replacements and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)]
  for (let i = 1; i <= a.length; i++) {
    const [above, row] = [rows[i - 1]!, [i]]
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]
      const replace = above[j - 1]! + Number(a[i - 1] !== b[j - 1])
      row[j] = Math.min(replace, above[j]! + 1, row[j - 1]! + 1, swapped ? rows[i - 2]![j - 2]! + 1 : Infinity)
    }
    rows.push(row)
  }
  return rows[a.length]![b.length]!
}

function nearMatches(name: string, names: readonly string[]): string[] {
  const plain = (text: string) => text.slice(0, MAX_COMPARED_LENGTH).toLowerCase().replace(/[\s_]/g, '')
  const wanted = plain(name)
  return names
    .map((candidate) => ({ candidate, distance: editDistance(wanted, plain(candidate)) }))
    .filter(({ distance }) => distance <= Math.ceil(wanted.length / 3) && distance < Math.max(wanted.length, 1))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MAX_SUGGESTED)
    .map(({ candidate }) => candidate)
}

const quoted = (names: readonly string[]): string[] => names.map((name) => JSON.stringify(name))

function columnNotFound(operation: string, name: string, names: readonly string[]): never {
  const near = nearMatches(name, names)
  const hint = near.length > 0 ? ` Did you mean ${quoted(near).join(' or ')}?` : ''
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : ''
  const known =
    names.length > 0 ? `The columns are ${quoted(names.slice(0, MAX_LISTED)).join(', ')}${more}` : 'It has none'
  return fail('COLUMN_NOT_FOUND', `The input of ${operation} has no column ${JSON.stringify(name)}.${hint} ${known}.`)
}

/** Gives the field of a name, or fails. */
export type FindField = (name: string) => Field

/** A few names are found sooner by searching than by building an index. */
const SEARCHES_BEFORE_INDEX = 8

export function fieldFinder(operation: string, plan: Plan): FindField {
  const fields = fieldsOf(plan)
  let searches = 0
  let index: Map<string, Field> | undefined
  return (name) => {
    if (searches++ === SEARCHES_BEFORE_INDEX) index = new Map(fields.map((field) => [field.name, field]))
    const found = index ? index.get(name) : fields.find((field) => field.name === name)
    return found ?? columnNotFound(operation, name, namesOf(fields))
  }
}

export const namesOf = (named: readonly { readonly name: string }[]): string[] => named.map(({ name }) => name)

export function checkDistinct(operation: string, named: readonly { readonly name: string }[], remedy: string): void {
  const seen = new Set<string>()
  for (const { name } of named) {
    if (seen.has(name)) fail('DUPLICATE_COLUMN', `${operation} would give two columns named "${name}". ${remedy}`)
    seen.add(name)
  }
}

export const USE_ALIAS = 'Name one of them with alias().'

/** A field that keeps its name passes through, and so keeps its id. */
export function assign(name: string, expr: Expr): Assignment {
  return { field: expr.kind === 'column' && expr.name === name ? expr : newField(name, expr.type), expr }
}

/** Leaves the projection out where it would change nothing. */
export function project(input: Plan, columns: readonly Assignment[]): Plan {
  const fields = fieldsOf(input)
  const same = columns.length === fields.length && columns.every(({ field }, i) => field === fields[i])
  return same ? input : { kind: 'project', input, columns }
}
