import { type Column, type FixedColumn, viewAs } from '../../../core/column.js'
import { ticksInDay } from '../../../core/period.js'
import type { DataType } from '../../../core/types.js'

const WORD = 2 ** 32

/** The 64-bit values of a column as pairs of words, low first. */
export const wordsOf = (column: Column): Int32Array => viewAs(Int32Array, (column as FixedColumn).values)

export const ticksPerSecond = (type: DataType): number => Number(ticksInDay(type) / 86_400n)

/** The ticks of a row past the start of a second that is at most two away. Only the low words need be looked at. */
export const ticksPast = (words: Int32Array, row: number, seconds: number, perSecond: number): number =>
  (words[2 * row]! - Math.imul(seconds, perSecond)) | 0

/** The whole seconds of a row, rounded down. A float's estimate may be one off, which the rest shows. */
export function secondsAt(words: Int32Array, row: number, perSecond: number): number {
  const estimate = Math.floor((words[2 * row + 1]! * WORD + (words[2 * row]! >>> 0)) / perSecond)
  const rest = ticksPast(words, row, estimate, perSecond)
  return rest < 0 ? estimate - 1 : rest >= perSecond ? estimate + 1 : estimate
}

/** Writes whole seconds and the ticks past them. False where they are NaN or beyond 64 bits. */
export function writeTicks(words: Int32Array, row: number, seconds: number, perSecond: number, rest: number): boolean {
  const low = (Math.imul(seconds, perSecond) + rest) | 0
  const high = Math.floor((seconds * perSecond + rest - (low >>> 0)) / WORD + 0.5)
  words[2 * row] = low
  words[2 * row + 1] = high
  return high === (high | 0)
}
