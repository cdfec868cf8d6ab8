import { columnFromScalars, scalarAt } from '../../src/core/column-scalars.js'
import { newField } from '../../src/core/expr.js'
import { integerRange } from '../../src/core/types.js'
import { compileProjection } from '../../src/executor/compile/index.js'
import { Arena } from '../../src/executor/scratch.js'

export const scalarsOf = (column) => Array.from({ length: column.length }, (_, row) => scalarAt(column, row))

/** Takes `[type, values]` for each column. */
export function table(...columns) {
  return {
    fields: columns.map(([type], i) => newField(String.fromCharCode(97 + i), type)),
    batch: { length: columns[0][1].length, columns: columns.map(([type, values]) => columnFromScalars(values, type)) },
  }
}

export function inArena(work) {
  const arena = new Arena()
  try {
    return work(arena)
  } finally {
    arena.release()
  }
}

/** The values of the expression that `build` makes from the columns' fields. */
export function evaluate(build, ...columns) {
  const { fields, batch } = table(...columns)
  return inArena((arena) => scalarsOf(compileProjection([build(...fields)], fields)(batch, arena)[0]))
}

/** The values of a type around each boundary that the kernels care about. */
export function edgesOf(type) {
  const [min, max] = integerRange(type)
  const sizes = [
    0n,
    1n,
    5n,
    15n,
    25n,
    2n ** 31n,
    2n ** 32n,
    3037000500n,
    2n ** 53n,
    2n ** 63n,
    2n ** 64n,
    10n ** 19n,
    7n ** 37n,
  ]
  const values = sizes.flatMap((size) => [size, -size, size - 1n, -size - 1n])
  return [...new Set([min, max, ...values])].filter((value) => value >= min && value <= max)
}
