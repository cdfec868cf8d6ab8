import type { Column, FixedColumn } from '../../core/column.js'
import { call, type Expr, type OrderedCall, type WindowCall, type WindowName } from '../../core/expr.js'
import { type DataType, sameType, types } from '../../core/types.js'
import { runningSum } from './running-sum.js'
import { frameMeans } from './sliding.js'
import { timeFrames } from './time-frames.js'

/** Each row's partition, numbered from 0 up to `count`. */
export interface Partitions {
  readonly groups: Int32Array
  readonly count: number
}

interface BaseFunction<Name extends WindowName> {
  /** The columns that the function takes. */
  inputs(call: OrderedCall<Name>): readonly Expr[]
  /** The input that orders the rows, in place of the window's own order. */
  readonly orderedBy?: number
}

/** Passes over the rows once with a state for each partition, so partitions may stay interleaved. */
interface RunningFunction<Name extends WindowName> extends BaseFunction<Name> {
  readonly kind: 'running'
  evaluate(inputs: readonly Column[], partitions: Partitions, call: OrderedCall<Name>): Column
}

/** Looks at a row's neighbours, so it gets partition `i` as rows `starts[i]` up to `starts[i + 1]`. */
interface FramedFunction<Name extends WindowName> extends BaseFunction<Name> {
  readonly kind: 'framed'
  evaluate(inputs: readonly Column[], starts: Int32Array, call: OrderedCall<Name>): Column
}

/** Gets each partition's rows in order, and gives one value for each row as it got them. */
export type WindowFunction<Name extends WindowName = WindowName> = RunningFunction<Name> | FramedFunction<Name>

const castTo = (type: DataType, expr: Expr): Expr =>
  sameType(expr.type, type) ? expr : call('cast', [expr], type, { strict: true })

const WINDOW_FUNCTIONS: { readonly [Name in WindowName]: WindowFunction<Name> } = {
  cumSum: {
    kind: 'running',
    inputs: ({ args, field }) => [castTo(field.type, args[0]!)],
    evaluate: ([values], partitions, { field }) => runningSum(values as FixedColumn, partitions, field),
  },
  rollingMeanBy: {
    kind: 'framed',
    inputs: ({ args }) => [castTo(types.float64, args[0]!), args[1]!],
    orderedBy: 1,
    evaluate: ([values, times], starts, { options }) =>
      frameMeans(values as FixedColumn, timeFrames(times as FixedColumn, starts, options.window), options.minSamples),
  },
}

export const isOrderedCall = (call: WindowCall): call is OrderedCall => Object.hasOwn(WINDOW_FUNCTIONS, call.fn)

export const windowFunctionOf = <Name extends WindowName>(call: OrderedCall<Name>): WindowFunction<Name> =>
  WINDOW_FUNCTIONS[call.fn]
