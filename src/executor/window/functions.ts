import type { Allocator } from '../../core/allocator.js'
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

/** Gives a function's values for the next rows, and carries each partition's state on to later ones. */
export type Runner = (inputs: readonly Column[], partitions: Partitions, memory: Allocator) => Column

interface BaseFunction<Name extends WindowName> {
  /** The columns that the function takes. */
  inputs(call: OrderedCall<Name>): readonly Expr[]
}

/** Passes over the rows once with a state for each partition, so partitions may stay interleaved. */
export interface RunningFunction<Name extends WindowName = WindowName> extends BaseFunction<Name> {
  readonly kind: 'running'
  start(call: OrderedCall<Name>): Runner
}

/** Looks at a row's neighbours, so it gets partition `i` as rows `starts[i]` up to `starts[i + 1]`. */
interface FramedFunction<Name extends WindowName> extends BaseFunction<Name> {
  readonly kind: 'framed'
  /** The input that orders the rows, in place of the window's own order. */
  readonly orderedBy?: number
  evaluate(inputs: readonly Column[], starts: Int32Array, call: OrderedCall<Name>, memory: Allocator): Column
}

/** Gets each partition's rows in order, and gives one value for each row as it got them. */
export type WindowFunction<Name extends WindowName = WindowName> = RunningFunction<Name> | FramedFunction<Name>

const castTo = (type: DataType, expr: Expr): Expr =>
  sameType(expr.type, type) ? expr : call('cast', [expr], type, { strict: true })

const WINDOW_FUNCTIONS: { readonly [Name in WindowName]: WindowFunction<Name> } = {
  cumSum: {
    kind: 'running',
    inputs: ({ args, field }) => [castTo(field.type, args[0]!)],
    start: ({ field }) => runningSum(field),
  },
  rollingMeanBy: {
    kind: 'framed',
    inputs: ({ args }) => [castTo(types.float64, args[0]!), args[1]!],
    orderedBy: 1,
    evaluate([values, times], starts, { options }, memory) {
      const frames = timeFrames(times as FixedColumn, starts, options.window, memory)
      return frameMeans(values as FixedColumn, frames, options.minSamples, memory)
    },
  },
}

export const isOrderedCall = (call: WindowCall): call is OrderedCall => Object.hasOwn(WINDOW_FUNCTIONS, call.fn)

export const windowFunctionOf = <Name extends WindowName>(call: OrderedCall<Name>): WindowFunction<Name> =>
  WINDOW_FUNCTIONS[call.fn]
