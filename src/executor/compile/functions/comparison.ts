import { type Call, call } from '../../../core/expr.js'
import { isBytes, isFloat, types } from '../../../core/types.js'
import type { Lowering, Lowerings } from '../lowering.js'
import { rowOrder } from '../row-order.js'
import * as floats from '../simd/floats.js'
import * as integers from '../simd/integers.js'
import { and, type Mask, not, or, selectMask, selectVectors, without } from '../simd/masks.js'
import type { Step } from '../simd/step.js'
import { isKernelType, type Value } from '../simd/values.js'
import { compareBytes, equalsAny } from '../text/compare.js'
import { compareDecimals } from './compare-decimals.js'
import { testRows } from './rows.js'

function less(step: Step, a: Value, b: Value): Mask {
  if (a.type.kind === 'boolean') return without(step, b.truth, a.truth)
  return isFloat(a.type) ? floats.less(step, a, b) : integers.less(step, a, b)
}

function equal(step: Step, a: Value, b: Value): Mask {
  if (a.type.kind === 'boolean') return selectMask(step, a.truth, b.truth, not(step, b.truth))
  return isFloat(a.type) ? floats.equal(step, a, b) : integers.equal(step, a, b)
}

function compareColumns({ fn, args }: Call, holds: (order: number) => boolean): Lowering {
  const right = args[1]!
  if (isBytes(right.type) && right.kind === 'literal' && right.value !== null) {
    if (fn === 'neq') return { rewrite: call('not', [call('eq', args, types.boolean)], types.boolean) }
    const value = new Uint8Array(Buffer.from(right.value as string))
    if (fn === 'eq') return { columns: ([column], context) => equalsAny(column!, [value], context) }
  }
  if (isBytes(right.type)) return { columns: ([a, b], context) => compareBytes(a!, b!, holds, context) }
  return {
    columns([a, b], context) {
      const order = rowOrder(a!, b!)
      return testRows(context, (row) => holds(order(row, row)))
    },
  }
}

const comparison =
  (truth: (step: Step, a: Value, b: Value) => Mask, holds: (order: number) => boolean) =>
  (expr: Call): Lowering =>
    isKernelType(expr.args[0]!.type)
      ? { kernel: (step, a, b) => ({ truth: truth(step, a, b) }) }
      : compareColumns(expr, holds)

/** Rounding keeps order, so the integers need comparing only where the rounded one equals the float. */
function compareExact(step: Step, a: Value, b: Value): integers.Integers {
  const [whole, float] = isFloat(a.type) ? [b, a] : [a, b]
  const rounded = floats.fromIntegers(step, whole, 0)
  const tied = floats.test(step, 'eq', rounded, float)
  const exact = floats.toIntegers(step, {
    vectors: selectVectors(step, tied, float.vectors, floats.constant(step, 0).vectors),
  })
  const side = (rough: Mask, fine: Mask) => integers.fromMask(step, or(step, rough, and(step, tied, fine)))
  const below = side(floats.less(step, rounded, float), integers.less(step, whole, exact))
  const above = side(floats.less(step, float, rounded), integers.less(step, exact, whole))
  return whole === a ? integers.subtract(step, above, below) : integers.subtract(step, below, above)
}

export const comparisons: Lowerings<'eq' | 'neq' | 'lt' | 'lte' | 'gt' | 'gte' | 'compareExact'> = {
  eq: comparison(equal, (order) => order === 0),
  neq: comparison(
    (step, a, b) => not(step, equal(step, a, b)),
    (order) => order !== 0,
  ),
  lt: comparison(less, (order) => order < 0),
  lte: comparison(
    (step, a, b) => not(step, less(step, b, a)),
    (order) => order <= 0,
  ),
  gt: comparison(
    (step, a, b) => less(step, b, a),
    (order) => order > 0,
  ),
  gte: comparison(
    (step, a, b) => not(step, less(step, a, b)),
    (order) => order >= 0,
  ),
  compareExact: (expr) =>
    expr.args.some(({ type }) => type.kind === 'decimal') ? compareDecimals(expr) : { kernel: compareExact },
}
