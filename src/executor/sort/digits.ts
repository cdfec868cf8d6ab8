import { type BytesColumn, type FixedColumn, type ListColumn, viewAs } from '../../core/column.js'
import { isFloat, isWideDecimal } from '../../core/types.js'
import { rangeOfWords, type Workspace } from './radix.js'

/** Rows `from` up to `to` of a workspace, which tie on all digits before `digit` and on `depth` units of that one. */
export interface Run {
  readonly from: number
  readonly to: number
  digit: number
  depth: number
}

/**
 * A stretch of a sort key, read as signed words that order as the rows do. Words are only loaded for rows that still
 * tie, and only compare within one load.
 */
export interface WordDigit {
  /** Writes the run's words. It may move the run on, past parts of the key that these words settle. */
  load(space: Workspace, run: Run): void
  /** How many digits on the rows that tie on this word continue; 0 reads on in this one, a unit deeper. */
  step(word: number): number
}

/** A stretch of a sort key that is one bit for each row. Rows whose bit is `first` come first. */
interface BitDigit {
  readonly bits: Uint8Array
  readonly first: number
  /** How many digits on the rows with this bit continue. */
  step(bit: number): number
}

export type Digit = WordDigit | BitDigit

const SIGN = -0x8000_0000
const INFINITY_HIGH = 0x7ff00000
const INFINITY_32 = 0x7f800000
export const nextDigit = () => 1

// Throughout, `flip` is 0 for ascending and -1 for descending order.

export const bitDigit = (bits: Uint8Array, flip: number, step: Digit['step'] = nextDigit): Digit => ({
  bits,
  first: flip & 1,
  step,
})

function wordDigit(values: Int32Array, flip: number): Digit {
  return {
    step: nextDigit,
    load({ rows, words }, { from, to }) {
      for (let i = from; i < to; i++) words[i] = values[rows[i]!]! ^ flip
    },
  }
}

export function rankDigit(indices: Int32Array, ranks: Int32Array, flip: number): Digit {
  return {
    step: nextDigit,
    load({ rows, words }, { from, to }) {
      for (let i = from; i < to; i++) words[i] = ranks[indices[rows[i]!]!]! ^ flip
    },
  }
}

function float32Digit(values: Int32Array, flip: number): Digit {
  return {
    step: nextDigit,
    load({ rows, words }, { from, to }) {
      for (let i = from; i < to; i++) {
        const bits = values[rows[i]!]!
        const size = bits & ~SIGN
        const sign = bits >> 31
        words[i] = (size > INFINITY_32 ? INFINITY_32 + 1 : (size ^ sign) - sign) ^ flip
      }
    },
  }
}

/** Writes the signed high halves to `words` and the unsigned low halves to `spareWords`. */
type LoadHalves = (space: Workspace, from: number, to: number) => void

function integerHalves(values: Int32Array, flip: number, bias: number, stride = 2, offset = 0): LoadHalves {
  return ({ rows, words, spareWords }, from, to) => {
    for (let i = from; i < to; i++) {
      const at = rows[i]! * stride + offset
      spareWords[i] = values[at]! ^ flip
      words[i] = values[at + 1]! ^ flip ^ bias
    }
  }
}

function floatHalves(values: Int32Array, flip: number): LoadHalves {
  return ({ rows, words, spareWords }, from, to) => {
    for (let i = from; i < to; i++) {
      const at = rows[i]! * 2
      let low = values[at]!
      let sign = values[at + 1]! >> 31
      let size = values[at + 1]! & ~SIGN
      if (size >= INFINITY_HIGH && (size > INFINITY_HIGH || low !== 0)) {
        size = INFINITY_HIGH
        low = 1
        sign = 0
      } else if ((size | low) === 0) sign = 0
      spareWords[i] = low ^ sign ^ flip
      words[i] = size ^ sign ^ flip
    }
  }
}

/** Shifts the top `free` bits of each low half in under the high half's distance from `least`. */
function joinHalves({ words, spareWords }: Workspace, from: number, to: number, least: number, free: number): void {
  for (let i = from; i < to; i++) words[i] = (((words[i]! - least) << free) | (spareWords[i]! >>> (32 - free))) ^ SIGN
}

function keepLowHalves({ words, spareWords }: Workspace, from: number, to: number): void {
  for (let i = from; i < to; i++) words[i] = spareWords[i]! ^ SIGN
}

/** A 64-bit value as two digits. The first takes the top 32 bits of the run's range, so the second is rarely read. */
function longDigits(loadHalves: LoadHalves): Digit[] {
  const leading: Digit = {
    step: nextDigit,
    load(space, run) {
      const { from, to } = run
      loadHalves(space, from, to)
      const { least, span } = rangeOfWords(space.words, from, to)
      if (span === 0) {
        keepLowHalves(space, from, to)
        run.digit++
      } else if (span > 0) joinHalves(space, from, to, least, Math.clz32(span))
    },
  }
  const trailing: Digit = {
    step: nextDigit,
    load(space, { from, to }) {
      loadHalves(space, from, to)
      keepLowHalves(space, from, to)
    },
  }
  return [leading, trailing]
}

export function fixedDigits({ type, values }: FixedColumn, flip: number): Digit[] {
  if (values.BYTES_PER_ELEMENT < 4) return [wordDigit(new Int32Array(values as ArrayLike<number>), flip)]
  const words = viewAs(Int32Array, values)
  const bias = type.kind === 'uint32' || type.kind === 'uint64' ? SIGN : 0
  if (values.BYTES_PER_ELEMENT === 4) return [isFloat(type) ? float32Digit(words, flip) : wordDigit(words, flip ^ bias)]
  if (isWideDecimal(type)) {
    return [...longDigits(integerHalves(words, flip, 0, 4, 2)), ...longDigits(integerHalves(words, flip, SIGN, 4))]
  }
  return longDigits(isFloat(type) ? floatHalves(words, flip) : integerHalves(words, flip, bias))
}

const WORD_BYTES = 3

/** How many bytes all rows of the run share, past the first `skip`. */
function sharedBytes({ offsets, data }: BytesColumn, rows: Int32Array, { from, to }: Run, skip: number): number {
  const first = offsets[rows[from]!]! + skip
  let shared = offsets[rows[from]! + 1]! - first
  for (let i = from + 1; i < to && shared >= WORD_BYTES; i++) {
    const start = offsets[rows[i]!]! + skip
    const most = Math.min(shared, offsets[rows[i]! + 1]! - start)
    shared = 0
    while (shared < most && data[first + shared] === data[start + shared]) shared++
  }
  return shared
}

/** Each word holds three bytes, then how many were left, up to four. */
export function bytesDigit(column: BytesColumn, flip: number): Digit {
  const { offsets, data } = column
  return {
    step: (word) => (((word ^ flip) & 7) > WORD_BYTES ? 0 : 1),
    load({ rows, words }, run) {
      run.depth += Math.floor(sharedBytes(column, rows, run, run.depth * WORD_BYTES) / WORD_BYTES)
      const skip = run.depth * WORD_BYTES
      for (let i = run.from, to = run.to; i < to; i++) {
        const at = offsets[rows[i]!]! + skip
        const left = offsets[rows[i]! + 1]! - at
        let word = left > WORD_BYTES ? WORD_BYTES + 1 : left
        if (left > 0) word |= data[at]! << 19
        if (left > 1) word |= data[at + 1]! << 11
        if (left > 2) word |= data[at + 2]! << 3
        words[i] = word ^ flip
      }
    },
  }
}

/** Each word is the rank of one item, or -1 past the end. `ranks` starts at the column's first item. */
export function listDigit({ offsets }: ListColumn, ranks: Int32Array, flip: number): Digit {
  return {
    step: (word) => ((word ^ flip) < 0 ? 1 : 0),
    load({ rows, words }, { from, to, depth }) {
      for (let i = from; i < to; i++) {
        const at = offsets[rows[i]!]! + depth
        words[i] = (at < offsets[rows[i]! + 1]! ? ranks[at - offsets[0]!]! : -1) ^ flip
      }
    },
  }
}
