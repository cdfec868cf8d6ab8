import { type Expr, type Field, newField } from '../../core/expr.js'
import { exprKey } from '../../core/expr-key.js'
import type { Assignment, SortKey } from '../../core/plan.js'
import type { KeyPosition } from '../sort/order.js'

/** Gathers the expressions that an operator takes as columns, each one once. */
export class ColumnList {
  readonly columns: Assignment[] = []
  readonly #positions = new Map<string, number>()

  get fields(): Field[] {
    return this.columns.map((column) => column.field)
  }

  /** Gives the expression's position. */
  add(expr: Expr): number {
    const key = exprKey(expr)
    if (!this.#positions.has(key)) {
      this.#positions.set(key, this.columns.length)
      this.columns.push({ field: expr.kind === 'column' ? expr : newField('key', expr.type), expr })
    }
    return this.#positions.get(key)!
  }

  addKey({ expr, descending, nullsLast }: SortKey): KeyPosition {
    return { position: this.add(expr), descending, nullsLast }
  }
}
