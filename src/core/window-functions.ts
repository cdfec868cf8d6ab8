import type { Duration } from './duration.js'

export const RANK_METHODS = ['average', 'min', 'max', 'dense', 'ordinal'] as const
export const CLOSED_ENDS = ['right', 'left', 'both', 'none'] as const

/** How `rank` numbers equal values. */
export type RankMethod = (typeof RANK_METHODS)[number]
/** Which ends of a span of time belong to it. */
export type ClosedEnds = (typeof CLOSED_ENDS)[number]

export type Statistic = 'Sum' | 'Mean' | 'Min' | 'Max' | 'Std' | 'Var' | 'Median'
export type CumulativeName = 'cumSum' | 'cumProd' | 'cumMin' | 'cumMax' | 'cumCount'

export interface Sampling {
  /** A frame with fewer values that are not null gives null. */
  readonly minSamples: number
  /** What a variance takes off the count. By default 1. */
  readonly ddof?: number
}

export interface RowFrame extends Sampling {
  readonly before: number
  readonly after: number
}

/** The rows from `t - window` to `t`, where `t` is the second argument, a date or datetime. */
export interface TimeFrame extends Sampling {
  readonly window: Duration
  readonly closed: ClosedEnds
}

export interface Decay {
  readonly alpha: number
  readonly adjust: boolean
  readonly ignoreNulls: boolean
  readonly minSamples: number
}

/** Each function that sees a row's whole partition, with its options. */
export interface WindowFunctions
  extends Record<CumulativeName, { readonly reverse: true } | undefined>,
    Record<'forwardFill' | 'backwardFill', { readonly limit: number } | undefined>,
    Record<`rolling${Statistic}`, RowFrame>,
    Record<`rolling${Statistic}By`, TimeFrame> {
  /** The value `by` rows earlier. A second argument, of the same type, stands in where there is no such row. */
  shift: { readonly by: number }
  rank: { readonly method: RankMethod; readonly descending: boolean }
  ewmMean: Decay
  /** Takes no argument. */
  rowIndex: { readonly offset: number }
}
