import { fail } from '../errors.js'
import type { Expr } from '../expr.js'
import { formatExpr } from '../expr-text.js'
import { formatType } from '../types.js'

export type One = readonly [Expr]
export type Two = readonly [Expr, Expr]

const MAX_SHOWN = 80

/** Names an expression and its type, for messages. */
export function describe(expr: Expr): string {
  const text = expr.kind === 'column' ? `column "${expr.name}"` : formatExpr(expr)
  return `${text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text} (${formatType(expr.type)})`
}

export function wrongType(operation: string, needed: string, arg: Expr): never {
  return fail('TYPE_MISMATCH', `${operation} needs ${needed}, but got ${describe(arg)}. Convert it with cast().`)
}

export function mismatch(operation: string, a: Expr, b: Expr): never {
  return fail(
    'TYPE_MISMATCH',
    `${operation} cannot combine ${describe(a)} with ${describe(b)}. Convert one of them with cast().`,
  )
}
