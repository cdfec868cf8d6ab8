import { type DataType, types } from '../../core/types.js'
import { withArena } from '../../executor/scratch.js'
import { failAt, type Layout, type Piece, rowsOf, Text } from './rows.js'
import { COMMA, holdsIntact, isWholeNumber, POINT, SAFE_DIGITS, swapMarks } from './values.js'

const [MINUS, ZERO, SEMICOLON] = [0x2d, 0x30, 0x3b]
/** A thousand and more, or a number with three decimals. */
const EITHER_WAY = /^-?[1-9]\d{0,2}[.,]\d{3}$/

/** The preferred come first. */
const TEMPORAL_TYPES: readonly DataType[] = [
  types.date,
  types.time,
  ...(['us', 'ns'] as const).flatMap((unit) => [types.datetime(unit), types.datetime(unit, 'UTC')]),
]

/** Whether these bytes are a short number in the plainest spelling, with a point only if that is allowed. */
function isPlainNumber(memory: Uint8Array, start: number, end: number, mayHavePoint: boolean): boolean {
  const first = start + Number(memory[start] === MINUS)
  if (end - start > SAFE_DIGITS) return false
  let point = end
  for (let at = first; at < end; at++) {
    if ((memory[at]! - ZERO) >>> 0 < 10) continue
    if (memory[at] !== POINT || point < end || !mayHavePoint) return false
    point = at
  }
  return point === first + 1 || (point > first && memory[first] !== ZERO)
}

/** What a column's values say for one decimal mark. */
interface Mark {
  fits: boolean
  certain: boolean
  /** The first value that could be read both ways. */
  first?: { readonly value: string; readonly path: string; readonly line: number }
}

/** The types that hold all of a column's values so far. */
class Guess {
  candidates: readonly DataType[]
  isEmpty = true
  isWhole = true
  readonly point: Mark = { fits: true, certain: false }
  readonly comma: Mark = { fits: true, certain: false }

  constructor(tryParseDates: boolean) {
    this.candidates = [types.boolean, types.int64, ...(tryParseDates ? TEMPORAL_TYPES : [])]
  }

  get isText(): boolean {
    return this.candidates.length === 0 && !this.point.fits && !this.comma.fits
  }

  /** Whether a field is known to change nothing, without being made a string. */
  isSettledOn(memory: Uint8Array, start: number, end: number): boolean {
    const isFloat = this.candidates.length === 0 && this.point.certain
    return (isFloat || this.candidates[0]?.kind === 'int64') && isPlainNumber(memory, start, end, isFloat)
  }

  /** Gives the mark that this value is the first to leave in doubt. */
  add(value: string): Mark | undefined {
    const [preferred] = this.candidates
    // After the first value, the types that remain are ever wider.
    if (preferred !== undefined && (this.isEmpty || !holdsIntact(value, preferred))) {
      this.candidates = this.candidates.filter((type) => holdsIntact(value, type))
    }
    this.isEmpty = false
    const isShortInteger = this.candidates[0]?.kind === 'int64' && value.length <= SAFE_DIGITS
    if (isShortInteger || (!this.point.fits && !this.comma.fits)) return undefined
    this.isWhole &&= isWholeNumber(value)
    const hasComma = value.includes(',')
    const [mark, other] = hasComma ? [this.comma, this.point] : [this.point, this.comma]
    const isFloat = holdsIntact(hasComma ? swapMarks(value) : value, types.float64)
    const hasMark = hasComma || value.includes('.')
    mark.fits &&= isFloat
    other.fits &&= isFloat && !hasMark
    if (!hasMark || !mark.fits || mark.certain) return undefined
    mark.certain = !EITHER_WAY.test(value)
    return !mark.certain && mark.first === undefined ? mark : undefined
  }

  type(decimalComma: boolean): DataType {
    if (this.isEmpty) return types.string
    const isFloat = !this.isWhole && (decimalComma ? this.comma : this.point).fits
    return this.candidates[0] ?? (isFloat ? types.float64 : types.string)
  }
}

/** Finds column types from the first rows of some files. */
export class Inference {
  /** How many rows and bytes it has seen. */
  rows = 0
  bytes = 0
  #separator = COMMA
  readonly #guesses: Map<string, Guess>
  readonly #nulls: ReadonlySet<string>

  constructor(names: readonly string[], nullValues: readonly string[], tryParseDates: boolean) {
    this.#guesses = new Map(names.map((name) => [name, new Guess(tryParseDates)]))
    this.#nulls = new Set(['', ...nullValues].map((word) => Buffer.from(word).toString('latin1')))
  }

  /** Looks at rows until it has seen `most` in all. */
  add(piece: Piece, layout: Layout, names: readonly string[], most: number): void {
    this.#separator = layout.separator
    withArena((arena) => {
      const text = new Text(piece, arena)
      const stride = layout.width + 1
      // Only ASCII can be anything but text, and cutting one string is far quicker than decoding each field.
      const characters = text.memory.toString('latin1', text.start, text.end)
      for (const { table, length } of rowsOf(text, layout, arena)) {
        const rows = Math.min(length, most - this.rows)
        for (const [position, name] of names.entries()) {
          const guess = this.#guesses.get(name)
          for (let at = position; at < rows * stride && guess?.isText === false; at += stride) {
            if (guess.isSettledOn(text.memory, table[at]! + 1, table[at + 1]!)) continue
            const quoted = Number(text.memory[table[at]! + 1] === layout.quote)
            const field = characters.slice(table[at]! + 1 + quoted - text.start, table[at + 1]! - quoted - text.start)
            const value = withoutSpaces(field)
            const mark = this.#nulls.has(value) ? undefined : guess.add(value)
            if (mark) mark.first = { value, path: layout.path, line: text.lineAt(table[at]! + 1) }
          }
        }
        this.rows += rows
        this.bytes += table[rows * stride - 1]! - table[0]!
        if (this.rows >= most) return
      }
    })
  }

  /** Whether numbers are written with a decimal comma. That is not looked for where commas separate the fields. */
  decimalComma(): boolean {
    if (this.#separator === COMMA) return false
    const used = (side: 'point' | 'comma') =>
      [...this.#guesses.values()]
        .map((guess) => guess[side])
        .filter((mark) => mark.fits && (mark.certain || mark.first))
    const [points, commas] = [used('point'), used('comma')]
    if (points.some((mark) => mark.certain)) return false
    if (commas.some((mark) => mark.certain)) return true
    const doubt = (commas[0] ?? (this.#separator === SEMICOLON ? points[0] : undefined))?.first
    if (doubt === undefined) return false
    const problem = `"${doubt.value}" may have a decimal mark or a thousands mark. Pass { decimalComma: true } or false`
    return failAt('INVALID_VALUE', doubt.path, doubt.line, problem)
  }

  typeOf(name: string, decimalComma: boolean): DataType {
    return this.#guesses.get(name)!.type(decimalComma)
  }
}

function withoutSpaces(field: string): string {
  let [from, to] = [0, field.length]
  while (field[from] === ' ') from++
  while (to > from && field[to - 1] === ' ') to--
  return field.slice(from, to)
}
