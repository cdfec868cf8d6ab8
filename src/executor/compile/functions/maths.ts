import { fixedColumn, floatsOf } from '../../../core/column.js'
import type { Call } from '../../../core/expr.js'
import { types } from '../../../core/types.js'
import type { ColumnLowering, KernelLowering, Lowerings } from '../lowering.js'
import * as floats from '../simd/floats.js'

const instruction = ({ fn }: Call): KernelLowering => ({ kernel: (step, value) => floats.apply(step, fn, value) })

/** IEEE gives 1 in two cases where JavaScript gives NaN. */
const power = (base: number, exponent: number): number =>
  base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent

export const maths: Lowerings<'sqrt' | 'floor' | 'ceil' | 'math' | 'pow' | 'atan2'> = {
  sqrt: instruction,
  floor: instruction,
  ceil: instruction,
  math: ({ options }) => ({
    columns([column], { length, arena }) {
      const [values, results, compute] = [floatsOf(column), arena.allocate(Float64Array, length), Math[options.fn]]
      for (let row = 0; row < length; row++) results[row] = compute(values[row]!)
      return fixedColumn(types.float64, results)
    },
  }),
  pow: () => ofTwo(power),
  atan2: () => ofTwo(Math.atan2),
}

function ofTwo(compute: (a: number, b: number) => number): ColumnLowering {
  return {
    columns([left, right], { length, arena }) {
      const [a, b, results] = [floatsOf(left), floatsOf(right), arena.allocate(Float64Array, length)]
      for (let row = 0; row < length; row++) results[row] = compute(a[row]!, b[row]!)
      return fixedColumn(types.float64, results)
    },
  }
}
