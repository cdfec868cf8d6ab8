import { atOrBefore, type Points } from './points.js'

/** A right side whose rows are in time order as they stand, across all keys. */
export interface Sequence {
  readonly points: Points
  /** Each row's key, below `count`. */
  readonly keys: Int32Array
  readonly count: number
}

/** Walks a sequence once, beside left rows that are in time order too, and remembers each key's latest row. */
export class Sweep {
  readonly #sequence: Sequence
  readonly #latest: Int32Array
  #passed = 0

  constructor(sequence: Sequence) {
    this.#sequence = sequence
    this.#latest = new Int32Array(sequence.count).fill(-1)
  }

  /** Writes each row's last match at or before its point, or -1. Gives false at a row that lies behind the sweep. */
  match(points: Points, keys: Int32Array, matches: Int32Array): boolean {
    const { points: line, keys: lineKeys } = this.#sequence
    const [latest, { coarse }, lineCoarse] = [this.#latest, points, line.coarse]
    const end = lineKeys.length
    let passed = this.#passed
    let behind = Number.NaN
    let ahead = Number.NaN
    let row = 0
    for (; row < keys.length; row++) {
      const key = keys[row]!
      const point = coarse[row]!
      if (key >= 0 && !(point > behind && point < ahead)) {
        if (!(point > behind) && passed > 0 && !atOrBefore(line, passed - 1, points, row)) break
        for (; passed < end && lineCoarse[passed]! < point; passed++) latest[lineKeys[passed]!] = passed
        for (; passed < end && atOrBefore(line, passed, points, row); passed++) latest[lineKeys[passed]!] = passed
        behind = passed > 0 ? lineCoarse[passed - 1]! : -Infinity
        ahead = passed < end ? lineCoarse[passed]! : Infinity
      }
      matches[row] = key < 0 ? -1 : latest[key]!
    }
    this.#passed = passed
    return row === keys.length
  }
}
