import { scalarAt } from '../../core/column-scalars.js'
import type { Expr } from '../../core/expr.js'
import type { Scalar } from '../../core/scalar.js'
import { Arena } from '../scratch.js'
import { compileProjection } from './index.js'

/** The value of an expression that reads no column. It fails as it would on a row. */
export function evaluateConstant(expr: Expr): Scalar {
  if (expr.kind === 'literal') return expr.value
  const arena = new Arena()
  try {
    return scalarAt(compileProjection([expr], [])({ length: 1, columns: [] }, arena)[0]!, 0)
  } finally {
    arena.release()
  }
}
