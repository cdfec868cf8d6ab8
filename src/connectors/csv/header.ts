import { fail } from '../../core/errors.js'
import { type Arena, withArena } from '../../executor/scratch.js'
import { unescapeFormula } from './formulas.js'
import { LINE_BREAK } from './pieces.js'
import { CR, SPACE, STATE, STOP } from './routines.js'
import { type Dialect, ENCODING_ADVICE, failAt, type Layout, NO_QUOTE, type Piece, Text } from './rows.js'

const SEPARATORS = [...',;\t|'].map((mark) => mark.charCodeAt(0))
const SAMPLE_RECORDS = 100
const BOM = '\ufeff'
/** A number, a date, a time or a truth value, however it is spelt. */
const VALUE = /^(?:[-+]?\d[\d.,:/ TZ+-]*|true|false)$/i

export interface HeaderOptions {
  readonly separator: number | undefined
  readonly quote: number | undefined
  readonly hasHeader: boolean
  readonly skipRows: number | undefined
  readonly skipEmptyRows: boolean | undefined
  readonly truncateRaggedLines: boolean
  readonly unescapeFormulas: boolean
}

export interface Header {
  readonly layout: Layout
  readonly names: readonly string[]
  /** What follows it in the first chunk. */
  readonly rest: Piece
}

/** One row. Its cells are cut only if they are looked at, which few are. */
class CsvRecord {
  #cells: readonly string[] | undefined

  constructor(
    private readonly text: Text,
    private readonly dialect: Dialect,
    readonly start: number,
    readonly next: number,
    readonly width: number,
  ) {}

  get cells(): readonly string[] {
    const { text, dialect, width } = this
    this.#cells ??= withArena((arena) => {
      const table = arena.allocate(Int32Array, width + 1)
      text.tokenize(this.start, dialect, table.byteOffset, width, 1)
      return Array.from({ length: width }, (_, i) => text.field(table[i]!, table[i + 1]!, dialect.quote))
    })
    return this.#cells
  }

  get isBlank(): boolean {
    const { separator, quote } = this.dialect
    for (let at = this.start; at < this.next; at++) {
      const byte = this.text.memory[at]!
      if (byte > SPACE && byte < 0x80 && byte !== separator && byte !== quote) return false
    }
    return this.cells.every((cell) => cell === '')
  }
}

/** The first rows as one separator would cut them. */
interface Reading extends Dialect {
  readonly records: readonly CsvRecord[]
  /** The most common number of cells, and the share of the records that have it. */
  readonly width: number
  readonly share: number
}

function readWith(text: Text, from: number, dialect: Dialect, hasHeader: boolean, arena: Arena): Reading {
  const records: CsvRecord[] = []
  const counts = new Map<number, number>()
  const table = arena.allocate(Int32Array, 1)
  let broken = 0
  for (let start = from; records.length < SAMPLE_RECORDS && start < text.end; ) {
    const stop = text.tokenize(start, dialect, table.byteOffset, 0, 1)
    if (stop === STOP.textAfterQuote) broken = SAMPLE_RECORDS
    if (stop !== STOP.oddRow) break
    const record = new CsvRecord(text, dialect, start, text.state[STATE.next]!, text.state[STATE.fields]!)
    start = record.next
    if (record.isBlank && (hasHeader || record.width === 1)) continue
    records.push(record)
    counts.set(record.width, (counts.get(record.width) ?? 0) + 1)
  }
  const [width, count] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0]
  return { ...dialect, records, width, share: count / (records.length + broken || 1) }
}

function chooseReading(readings: readonly Reading[], path: string, line: number): Reading {
  const [best, second] = readings
    .filter(({ width }) => width > 1)
    .sort((a, b) => b.share - a.share || b.width - a.width)
  if (best === undefined) return readings.find(({ records }) => (records[0]?.width ?? 0) > 1) ?? readings[0]!
  if (second?.share !== 1 || (best.records.length === 1 && second.width < best.width)) return best
  const [one, other] = [best, second].map(({ separator }) => JSON.stringify(String.fromCharCode(separator)))
  return failAt('INVALID_VALUE', path, line, `both ${one} and ${other} could separate the fields. Pass "separator"`)
}

/** Looks past a title and notes, where the rows below show that what follows them is a header. */
function findHeader({ records, width }: Reading, text: Text, path: string, mayBeRagged: boolean): CsvRecord {
  const filled = ({ cells }: CsvRecord) => cells.filter((cell) => cell !== '').length
  const isNote = (record: CsvRecord) =>
    record.cells.length < width || (record.cells.at(-1) === '' && filled(record) * 2 <= record.cells.length)
  const first = records[0]!
  const index = records.findIndex((record) => !isNote(record))
  if (index <= 0) return first
  const { cells, start } = records[index]!
  const isNames = !cells.some((cell) => VALUE.test(cell))
  const startsValues = (_: string, i: number) => {
    const below = records.slice(index + 1).flatMap((record) => record.cells[i] || [])
    return below.length > 0 && below.every((cell) => VALUE.test(cell))
  }
  if (isNames && cells.some(startsValues)) return records[index]!
  const looksLikeTitle = isNames && filled(first) === 1
  if (!looksLikeTitle && (mayBeRagged || first.cells.length >= width)) return first
  const line = text.lineAt(start)
  return failAt(
    'INVALID_VALUE',
    path,
    line,
    `it has ${cells.length} fields, but line ${text.lineAt(first.start)} names ${filled(first)} and may be a title. If it is, pass ` +
      `{ skipRows: ${line - 1} }. If it is the header, pass { skipRows: 0 }, and check "separator" and "truncateRaggedLines"`,
  )
}

function uniqueNames(cells: readonly string[]): string[] {
  const taken = new Set(cells)
  const repeats = new Map<string, number>()
  return cells.map((cell, i) => {
    const base = cell || `column_${i + 1}`
    let name = base
    if (repeats.has(base) || (cell === '' && taken.has(base))) {
      let count = repeats.get(base) ?? 0
      while (taken.has(name)) name = `${base}_duplicated_${count++}`
      repeats.set(base, count)
    } else repeats.set(base, 0)
    taken.add(name)
    return name
  })
}

/** Finds the separator and the names in a file's first chunk. A file without rows has no header. */
export function readHeader(
  path: string,
  head: Uint8Array,
  isWhole: boolean,
  options: HeaderOptions,
): Header | undefined {
  const { quote = NO_QUOTE, hasHeader, skipRows, skipEmptyRows, truncateRaggedLines } = options
  return withArena((arena) => {
    const text = new Text({ parts: isWhole ? [head, LINE_BREAK] : [head], line: 1 }, arena)
    const hasBom = text.slice(text.start, text.start + 3) === BOM
    let from = text.start + (hasBom ? 3 : 0)
    const firstLine = text.slice(from, text.nextLine(from))
    if (firstLine.includes('\0')) failAt('INVALID_VALUE', path, 1, `it is not UTF-8 text. ${ENCODING_ADVICE}`)
    const declared = /^"?sep=([\t -~])"?\1*[\r\n]/i.exec(firstLine)?.[1]?.charCodeAt(0)
    for (let left = skipRows || Number(declared !== undefined); left > 0 && from < text.end; left--)
      from = text.nextLine(from)

    const given = options.separator ?? declared
    const separators = given === undefined ? SEPARATORS : [given]
    const readings = separators.map((separator) => readWith(text, from, { separator, quote }, hasHeader, arena))
    const reading = chooseReading(readings, path, text.lineAt(from))
    if (reading.records.length === 0) {
      if (!isWhole)
        fail('LIMIT_EXCEEDED', `No row ends within the first MiB of "${path}". Check "skipRows" and "quoteChar".`)
      if (/^[\s,;|]*$/.test(text.slice(from, text.end))) return undefined
      failAt(
        'INVALID_VALUE',
        path,
        text.lineAt(from),
        'the first row is blank or has stray quotes. Check "skipRows", "separator" and "quoteChar"',
      )
    }
    const mayHaveTitle = hasHeader && skipRows === undefined
    const record = mayHaveTitle ? findHeader(reading, text, path, truncateRaggedLines) : reading.records[0]!
    text.checkUtf8(path, record.next)
    const cells = record.cells.map((cell) =>
      !hasHeader ? '' : options.unescapeFormulas ? unescapeFormula(cell) : cell,
    )

    // Databases write a row of nulls as spreadsheets write an empty row, but without these signs.
    const isFromSheet =
      hasBom || declared !== undefined || record !== reading.records[0] || text.memory[record.next - 2] === CR
    const byDefault = isFromSheet ? 'ambiguous' : 'keep'
    const emptyRows = skipEmptyRows === undefined ? byDefault : skipEmptyRows ? 'skip' : 'keep'
    const body = hasHeader ? record.next : from
    return {
      layout: { path, separator: reading.separator, quote, width: cells.length, emptyRows, truncateRaggedLines },
      names: uniqueNames(cells),
      rest: { parts: [head.subarray(body - text.start)], line: text.lineAt(body) },
    }
  })
}
