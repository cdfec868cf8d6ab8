import { compareScalars, type Scalar } from '../../core/scalar.js'
import { type DataType, integerRange, isFloat } from '../../core/types.js'

export interface Bound {
  readonly value: Scalar
  readonly inclusive: boolean
}

/** The values between two bounds, in sort order: NaN is above every number. A missing bound is no bound. */
export interface Interval {
  readonly low: Bound | undefined
  readonly high: Bound | undefined
}

/** Some of the values of a type. Make one with {@link valueSet}. */
export interface ValueSet {
  readonly type: DataType
  /** Ascending, disjoint and not empty. The bounds of booleans and of types stored as integers are inclusive. */
  readonly intervals: readonly Interval[]
  readonly hasNull: boolean
}

export const including = (value: Scalar): Bound => ({ value, inclusive: true })
export const excluding = (value: Scalar): Bound => ({ value, inclusive: false })

export function point(value: Scalar): Interval {
  const bound = including(value)
  return { low: bound, high: bound }
}

export const isPoint = ({ low, high }: Interval): boolean =>
  low !== undefined && high !== undefined && compareScalars(low.value, high.value) === 0

export const UNBOUNDED: Interval = { low: undefined, high: undefined }

export const everything = (type: DataType): ValueSet => ({ type, intervals: [UNBOUNDED], hasNull: true })
export const nothing = (type: DataType): ValueSet => ({ type, intervals: [], hasNull: false })
export const isEmpty = (set: ValueSet): boolean => set.intervals.length === 0 && !set.hasNull

/** The least and greatest value of a type, where it has them. */
function extremesOf(type: DataType): readonly [Scalar | undefined, Scalar | undefined] {
  if (isFloat(type)) return [Number.NEGATIVE_INFINITY, Number.NaN]
  if (type.kind === 'boolean') return [false, true]
  return integerRange(type) ?? [type.kind === 'string' ? '' : undefined, undefined]
}

/** Whether no value lies at or above `low` and at or below `high`. */
function crosses(low: Bound | undefined, high: Bound | undefined): boolean {
  if (!low || !high) return false
  const order = compareScalars(low.value, high.value)
  return order > 0 || (order === 0 && !(low.inclusive && high.inclusive))
}

/** `outward` is -1 for lower bounds and 1 for upper ones. Positive where `a` reaches further out than `b`. */
function compareReach(a: Bound | undefined, b: Bound | undefined, outward: -1 | 1): number {
  if (!a || !b) return Number(!a) - Number(!b)
  return outward * compareScalars(a.value, b.value) || Number(a.inclusive) - Number(b.inclusive)
}

/** Closes a discrete bound, and drops one that lies beyond its type, where no literal could hold it. */
function tidy(bound: Bound | undefined, extreme: Scalar | undefined, outward: -1 | 1): Bound | undefined {
  if (!bound) return undefined
  const { value, inclusive } = bound
  if (typeof value === 'boolean') return inclusive ? bound : including(!value)
  if (typeof value !== 'bigint') return bound
  const closed = inclusive ? bound : including(value - BigInt(outward))
  return outward * compareScalars(closed.value, extreme!) > 0 ? undefined : closed
}

/** The set of the values in any of these intervals, which may be empty, overlap and come in any order. */
export function valueSet(type: DataType, intervals: readonly Interval[], hasNull: boolean): ValueSet {
  const [least, greatest] = extremesOf(type)
  const floor = least === undefined ? undefined : including(least)
  const ceiling = greatest === undefined ? undefined : including(greatest)
  const isVoid = ({ low, high }: Interval) => crosses(low, high) || crosses(low, ceiling) || crosses(floor, high)
  const sorted = intervals
    .filter((interval) => !isVoid(interval))
    .map(({ low, high }) => ({ low: tidy(low, least, -1), high: tidy(high, greatest, 1) }))
    .filter((interval) => !isVoid(interval))
    .sort((a, b) => compareReach(b.low, a.low, -1))
  const merged: Interval[] = []
  for (const next of sorted) {
    const last = merged.at(-1)
    // Neighbouring integers stay apart, so that a list of keys stays a list.
    if (!last || (last.high && next.low && !crosses(beyond(last.high), beyond(next.low)))) merged.push(next)
    else if (compareReach(next.high, last.high, 1) > 0) merged[merged.length - 1] = { low: last.low, high: next.high }
  }
  return { type, intervals: merged, hasNull }
}

/** The bound of the values on the other side of this one. */
const beyond = (bound: Bound | undefined): Bound | undefined =>
  bound && { value: bound.value, inclusive: !bound.inclusive }

export function union(type: DataType, sets: readonly ValueSet[]): ValueSet {
  if (sets.length === 1) return sets[0]!
  const hasNull = sets.some((set) => set.hasNull)
  return valueSet(
    type,
    sets.flatMap((set) => set.intervals),
    hasNull,
  )
}

/** All other values of the type, null among them. */
export function complement({ type, intervals, hasNull }: ValueSet): ValueSet {
  const gaps: Interval[] = []
  let low: Bound | undefined
  for (const interval of intervals) {
    if (interval.low) gaps.push({ low, high: beyond(interval.low) })
    low = beyond(interval.high)
  }
  if (low || intervals.length === 0) gaps.push({ low, high: undefined })
  return valueSet(type, gaps, !hasNull)
}

export function intersection(type: DataType, sets: readonly ValueSet[]): ValueSet {
  // Pairing off halves keeps 10,000 `!=` terms from taking quadratic time.
  if (sets.length <= 1) return sets[0] ?? everything(type)
  const half = sets.length >> 1
  const first = intersection(type, sets.slice(0, half))
  const second = intersection(type, sets.slice(half))
  const intervals: Interval[] = []
  for (let i = 0, j = 0; i < first.intervals.length && j < second.intervals.length; ) {
    const a = first.intervals[i]!
    const b = second.intervals[j]!
    const low = compareReach(a.low, b.low, -1) < 0 ? a.low : b.low
    const high = compareReach(a.high, b.high, 1) < 0 ? first.intervals[i++]!.high : second.intervals[j++]!.high
    if (!crosses(low, high)) intervals.push({ low, high })
  }
  return { type, intervals, hasNull: first.hasNull && second.hasNull }
}

/** Whether the set has a value in this interval. */
export function overlaps({ intervals }: ValueSet, { low, high }: Interval): boolean {
  let start = 0
  for (let end = intervals.length; start < end; ) {
    const middle = (start + end) >> 1
    if (crosses(low, intervals[middle]!.high)) start = middle + 1
    else end = middle
  }
  return start < intervals.length && !crosses(intervals[start]!.low, high)
}

export const contains = (set: ValueSet, value: Scalar): boolean =>
  value === null ? set.hasNull : overlaps(set, point(value))
