import type { Allocator } from '../../core/allocator.js'
import { bothValid } from '../../core/bitmap.js'
import { type Column, type FixedColumn, withValidity } from '../../core/column.js'
import type { Duration } from '../../core/duration.js'
import type { Expr, Field, OrderedCall, WindowCall, WindowFunctions, WindowName } from '../../core/expr.js'
import { coerce } from '../../core/functions/coerce.js'
import { isFloat } from '../../core/types.js'
import type { RowFrame, Statistic, TimeFrame } from '../../core/window-functions.js'
import { type Reach, rowFrames } from './frames.js'
import { filled, resuming, runningExtremes, shifted } from './picks.js'
import { ranks } from './rank.js'
import { summarizeFrames } from './rolling.js'
import { rowSums } from './row-sums.js'
import { runningCount, runningProduct, runningWeightedMean } from './running.js'
import { runningSum } from './running-sum.js'
import type { Partitions, Runner } from './state.js'
import { timeFrames } from './time-frames.js'

interface BaseFunction {
  /** Whether its first argument is taken as it is, and not cast to the type of the result. */
  readonly keepsArgument?: boolean
  /** Whether it takes the rows from the last to the first. */
  readonly backward?: boolean
  /** Given where a row's result depends only on a fixed number of its neighbours. */
  readonly reach?: Reach
}

/** Passes over the rows once with a state for each partition, so it can take them a few at a time. */
interface RunningFunction extends BaseFunction {
  readonly kind: 'running'
  start(): Runner
}

/** Takes all the rows at once, with their partitions interleaved. */
interface WholeFunction extends BaseFunction {
  readonly kind: 'whole'
  readonly evaluate: Runner
  /** Given where it can run as a {@link RunningFunction} does, if there is only one partition. */
  readonly start?: () => Runner
}

/** Looks at a row's neighbours, so it gets partition `i` as rows `starts[i]` up to `starts[i + 1]`. */
interface FramedFunction extends BaseFunction {
  readonly kind: 'framed'
  /** The input that orders the rows, in place of the window's own order. */
  readonly orderedBy?: number
  /** Given where a row's result depends only on the rows that are at most this much earlier by that input. */
  readonly lookback?: Duration
  evaluate(inputs: readonly Column[], starts: Int32Array, memory: Allocator): Column
}

/** Gets each partition's rows in order, and gives one value for each row as it got them. */
export type WindowFunction = RunningFunction | WholeFunction | FramedFunction

type Maker<Options> = (options: Options, field: Field) => WindowFunction

const running = (start: () => Runner, backward = false): RunningFunction => ({ kind: 'running', start, backward })

const whole = (
  evaluate: (column: Column, partitions: Partitions, memory: Allocator) => Column,
  backward = false,
): WholeFunction => ({
  kind: 'whole',
  backward,
  evaluate: ([column], partitions, memory) => evaluate(column!, partitions, memory),
})

const resumable = (fn: WholeFunction): WholeFunction => ({ ...fn, start: () => resuming(fn.evaluate) })

const extremes =
  (greatest: boolean): Maker<WindowFunctions['cumMin']> =>
  (options) =>
    resumable(
      whole((column, partitions, memory) => runningExtremes(column, partitions, greatest, memory), options?.reverse),
    )

const filling =
  (backward: boolean): Maker<WindowFunctions['forwardFill']> =>
  (options) => {
    const limit = options?.limit ?? Infinity
    const fn = whole((column, partitions, memory) => filled(column, partitions, limit, memory), backward)
    return options ? { ...fn, reach: { before: backward ? 0 : limit, after: backward ? limit : 0 } } : resumable(fn)
  }

/** Frames that are cut short at the edge of a stretch could overflow where no whole frame does. */
const canOverflow = (statistic: Statistic, { type }: Field): boolean => statistic === 'Sum' && !isFloat(type)

const byRows =
  (statistic: Statistic): Maker<RowFrame> =>
  (options, field) => ({
    kind: 'framed',
    ...((!canOverflow(statistic, field) || options.minSamples > options.before + options.after) && { reach: options }),
    evaluate: ([values], starts, memory) =>
      statistic === 'Mean' || (statistic === 'Sum' && isFloat(field.type))
        ? rowSums(values as FixedColumn, starts, options, statistic === 'Mean', memory)
        : summarizeFrames(statistic, values!, rowFrames(starts, options, memory), { field, options }, memory),
  })

const byTime =
  (statistic: Statistic): Maker<TimeFrame> =>
  (options, field) => ({
    kind: 'framed',
    orderedBy: 1,
    ...(!canOverflow(statistic, field) && { lookback: options.window }),
    evaluate([values, times], starts, memory) {
      const frames = timeFrames(times as FixedColumn, starts, options, memory)
      const results = summarizeFrames(statistic, values!, frames, { field, options }, memory)
      return withValidity(results, bothValid(results.validity, times!.validity, results.length, memory))
    },
  })

const WINDOW_FUNCTIONS: { readonly [Name in WindowName]: Maker<WindowFunctions[Name]> } = {
  cumSum: (options, field) => running(() => runningSum(field), options?.reverse),
  cumProd: (options, field) => running(() => runningProduct(field), options?.reverse),
  cumCount: (options) => ({ ...running(() => runningCount(1), options?.reverse), keepsArgument: true }),
  cumMin: extremes(false),
  cumMax: extremes(true),
  rowIndex: ({ offset }) => running(() => runningCount(offset)),
  ewmMean: (options) => running(() => runningWeightedMean(options)),
  forwardFill: filling(false),
  backwardFill: filling(true),
  rank: (options) => ({
    ...whole((column, partitions, memory) => ranks(column, partitions, options, memory)),
    keepsArgument: true,
  }),
  shift: ({ by }) => ({
    kind: 'framed',
    reach: { before: Math.max(by, 0), after: Math.max(-by, 0) },
    evaluate: (inputs, starts, memory) => shifted(inputs, starts, by, memory),
  }),
  rollingSum: byRows('Sum'),
  rollingMean: byRows('Mean'),
  rollingMin: byRows('Min'),
  rollingMax: byRows('Max'),
  rollingStd: byRows('Std'),
  rollingVar: byRows('Var'),
  rollingMedian: byRows('Median'),
  rollingSumBy: byTime('Sum'),
  rollingMeanBy: byTime('Mean'),
  rollingMinBy: byTime('Min'),
  rollingMaxBy: byTime('Max'),
  rollingStdBy: byTime('Std'),
  rollingVarBy: byTime('Var'),
  rollingMedianBy: byTime('Median'),
}

export const isOrderedCall = (call: WindowCall): call is OrderedCall => Object.hasOwn(WINDOW_FUNCTIONS, call.fn)

export const windowFunctionOf = <Name extends WindowName>(call: OrderedCall<Name>): WindowFunction =>
  WINDOW_FUNCTIONS[call.fn](call.options, call.field)

/** How to run a function as the rows pass, in its direction, if that can be done. */
export const starterOf = (fn: WindowFunction, isPartitioned: boolean): (() => Runner) | undefined =>
  fn.kind === 'running' || (fn.kind === 'whole' && !isPartitioned) ? fn.start : undefined

/** The columns that a call's function takes. */
export const inputsOf = (call: OrderedCall): readonly Expr[] =>
  call.args.map((arg, i) => (i > 0 || windowFunctionOf(call).keepsArgument ? arg : coerce(arg, call.field.type)))
