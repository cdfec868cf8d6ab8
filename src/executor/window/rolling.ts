import type { Allocator } from '../../core/allocator.js'
import { bothValid } from '../../core/bitmap.js'
import { type Column, type FixedColumn, fixedColumn, withValidity } from '../../core/column.js'
import { fail } from '../../core/errors.js'
import type { Field } from '../../core/expr.js'
import { formatType, isFloat, types } from '../../core/types.js'
import type { Sampling, Statistic } from '../../core/window-functions.js'
import { enoughSamples, type Frames, frameCounts } from './frames.js'
import { frameMedians } from './median.js'
import { frameExtremes } from './picks.js'
import { frameIntegerSums, frameSquares, frameSums } from './sliding.js'

function divide(totals: Float64Array, counts: Int32Array, less: number): Float64Array {
  for (let row = 0; row < totals.length; row++) totals[row]! /= counts[row]! - less
  return totals
}

function takeRoots(values: Float64Array): Float64Array {
  for (let row = 0; row < values.length; row++) values[row] = Math.sqrt(values[row]!)
  return values
}

/** A statistic of each frame. The column has the type of the result. */
export function summarizeFrames(
  statistic: Statistic,
  column: Column,
  frames: Frames,
  { field, options: { minSamples, ddof = 1 } }: { readonly field: Field; readonly options: Sampling },
  memory: Allocator,
): Column {
  const { type, length } = column
  const numbers = column as FixedColumn
  const counts = frameCounts(column.validity, frames, memory)
  const fewest = statistic === 'Sum' ? 0 : statistic === 'Std' || statistic === 'Var' ? ddof + 1 : 1
  const validity = enoughSamples(counts, Math.max(minSamples, fewest), memory)
  const floats = (values: Float64Array) => fixedColumn(types.float64, values, validity)
  switch (statistic) {
    case 'Sum': {
      const sums =
        (isFloat(type) ? frameSums(numbers, frames, memory) : frameIntegerSums(numbers, frames, validity, memory)) ??
        fail(
          'OVERFLOW',
          `The rolling sum "${field.name}" overflows ${formatType(type)}. Cast its values to float64 first.`,
        )
      return fixedColumn(type, sums, validity)
    }
    case 'Mean':
      return floats(divide(frameSums(numbers, frames, memory), counts, 0))
    case 'Var':
      return floats(divide(frameSquares(numbers, frames, memory), counts, ddof))
    case 'Std':
      return floats(takeRoots(divide(frameSquares(numbers, frames, memory), counts, ddof)))
    case 'Median':
      return floats(frameMedians(numbers, frames, counts, memory))
    case 'Min':
    case 'Max': {
      const extremes = frameExtremes(column, frames, statistic === 'Max', memory)
      return withValidity(extremes, bothValid(extremes.validity, validity, length, memory))
    }
  }
}
