import { isUtf8 } from 'node:buffer'
import { bitmapBytes, bothValid, clearBit, isValid } from '../../../core/bitmap.js'
import { BytesBuilder } from '../../../core/bytes-builder.js'
import { type BytesColumn, bitsColumn, type Column, listColumn } from '../../../core/column.js'
import { type Call, constantText } from '../../../core/expr.js'
import { LITERAL } from '../../../core/string-functions.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { selectedRows } from '../selection.js'
import { asLatin1, bytePattern } from './byte-regex.js'
import { textReader } from './js-text.js'
import { countParts, findPart, replaceParts } from './occurrences.js'
import { type RegexShape, shapeOf } from './regex-shape.js'
import { rowsContaining, rowsWith } from './search.js'
import { countRows, flat, isAllAscii, usedBytes, utf8 } from './spans.js'

type RegexName = `str.${'matches' | 'extract' | 'extractAll' | 'countMatches' | 'find' | 'replace'}`
type RegexCall = Call<RegexName>

const MAX_COMPILED = 256

/** The bitmap of the rows that may match. */
function candidatesOf({ parts, atStart, atEnd }: RegexShape, text: BytesColumn, arena: Arena): Uint8Array {
  const bytes = parts.map(utf8)
  const tests = [
    atStart ? rowsWith(text, bytes[0]!, 'start', arena) : undefined,
    atEnd ? rowsWith(text, bytes.at(-1)!, 'end', arena) : undefined,
    bytes.length > Number(atStart || atEnd) ? rowsContaining(text, bytes, arena) : undefined,
  ]
  const passed = tests.reduce((a, b) => bothValid(a, b, text.length, arena))
  return passed ?? arena.allocate(Uint8Array, bitmapBytes(text.length)).fill(0xff)
}

/** Gives each row's regular expression, or `undefined` where the row is null or has been rejected. */
function regexReader(
  { args, options }: RegexCall,
  extraFlags: string,
): (patterns: Column, context: ColumnContext) => (row: number) => RegExp | undefined {
  const flags = options.flags + extraFlags
  const constant = constantText(args[1])
  const only = constant === undefined ? undefined : new RegExp(constant, flags)
  const compiled = new Map<string, RegExp>()
  return (patterns, { arena, validity, reject }) => {
    if (only) return (row) => (isValid(validity, row) ? only : undefined)
    const read = textReader(flat(patterns, arena))
    return (row) => {
      if (!isValid(validity, row)) return undefined
      const source = read(row)
      if (compiled.size > MAX_COMPILED) compiled.clear()
      try {
        if (!compiled.has(source)) compiled.set(source, new RegExp(source, flags))
      } catch {
        reject(row)
      }
      return compiled.get(source)
    }
  }
}

const explainPattern: ColumnLowering['explain'] = () => [
  'INVALID_VALUE',
  'the pattern is no valid regular expression. Correct it, or filter such rows out',
]

interface Rows {
  /** Whether the strings that are read and matched have a character for each byte. */
  readonly inBytes: boolean
  readonly read: (row: number) => string
  readonly regexAt: (row: number) => RegExp | undefined
}

/** A pattern over bytes needs more of the stack for backtracking, which a longer row might exhaust. */
const MAX_ROW_BYTES = 1 << 16

function suitsBytePattern(text: BytesColumn): boolean {
  const { offsets, length } = text
  for (let row = 0; row < length; row++) if (offsets[row + 1]! - offsets[row]! > MAX_ROW_BYTES) return false
  return isUtf8(usedBytes(text))
}

function rowsReader(
  expr: RegexCall,
  extraFlags: string,
): (text: BytesColumn, patterns: Column, context: ColumnContext, reads?: number) => Rows {
  const [regexes, constant] = [regexReader(expr, extraFlags), constantText(expr.args[1])]
  return (text, patterns, context, reads = text.length) => {
    const worthwhile = constant !== undefined && reads * 16 >= text.length && !isAllAscii(text)
    const source = worthwhile && suitsBytePattern(text) && bytePattern(constant, expr.options.flags)
    if (!source) return { inBytes: false, read: textReader(text, reads), regexAt: regexes(patterns, context) }
    const [regex, { validity }] = [new RegExp(source, extraFlags), context]
    const regexAt = (row: number) => (isValid(validity, row) ? regex : undefined)
    return { inBytes: true, read: textReader(text, reads, 'latin1'), regexAt }
  }
}

function append(out: BytesBuilder, text: string, inBytes: boolean): void {
  if (inBytes) out.appendLatin1(text)
  else out.appendString(text)
}

function matches(expr: Call<'str.matches'>): ColumnLowering {
  const shape = shapeOf(constantText(expr.args[1]) ?? '', expr.options.flags)
  const rowsOf = rowsReader(expr, '')
  return {
    explain: explainPattern,
    columns([column, patterns], context) {
      const { length, arena } = context
      const text = flat(column!, arena)
      const bits = candidatesOf(shape, text, arena)
      if (!shape.sufficient) {
        const rows = selectedRows(bits, length, arena)
        const { read, regexAt } = rowsOf(text, patterns!, context, rows.length)
        for (let i = 0; i < rows.length; i++) if (!regexAt(rows[i]!)?.test(read(rows[i]!))) clearBit(bits, rows[i]!)
      }
      return bitsColumn(types.boolean, length, bits)
    },
  }
}

function overRows(
  expr: RegexCall,
  extraFlags: string,
  compute: (rows: Rows, context: ColumnContext, args: readonly Column[]) => Column,
): ColumnLowering {
  const rowsOf = rowsReader(expr, extraFlags)
  return {
    explain: explainPattern,
    columns: (args, context) => compute(rowsOf(flat(args[0]!, context.arena), args[1]!, context), context, args),
  }
}

/** Whether the pattern stands for itself, so that its bytes can be sought. */
function isLiteral({ args, options: { flags } }: RegexCall): boolean {
  const pattern = constantText(args[1])
  return flags === LITERAL || (pattern !== undefined && !flags.includes('i') && !/[\\^$.*+?()[\]{}|]/.test(pattern))
}

function extract(expr: Call<'str.extract'>): ColumnLowering {
  const { group } = expr.options
  return overRows(expr, '', ({ inBytes, read, regexAt }, { length }) => {
    const out = new BytesBuilder(types.string, length)
    for (let row = 0; row < length; row++) {
      const match = regexAt(row)?.exec(read(row))
      const text = typeof group === 'number' ? match?.[group] : match?.groups?.[group]
      if (text === undefined) out.appendNull()
      else append(out, text, inBytes)
    }
    return out.finish()
  })
}

function allMatches({ read, regexAt }: Rows, row: number): readonly string[] {
  const regex = regexAt(row)
  return (regex && read(row).match(regex)) ?? []
}

function extractAll(rows: Rows, { length, arena }: ColumnContext): Column {
  const [items, offsets] = [new BytesBuilder(types.string, length), arena.allocate(Int32Array, length + 1)]
  offsets[0] = 0
  for (let row = 0; row < length; row++) {
    for (const match of allMatches(rows, row)) append(items, match, rows.inBytes)
    offsets[row + 1] = items.length
  }
  return listColumn(types.list(types.string), offsets, items.finish())
}

function find({ inBytes, read, regexAt }: Rows, context: ColumnContext): Column {
  // The units that continue a character: bytes of UTF-8, or low surrogates.
  const [mask, continuing] = inBytes ? [0xc0, 0x80] : [0xfc00, 0xdc00]
  return countRows(context, (row) => {
    const [text, regex] = [read(row), regexAt(row)]
    const at = regex ? text.search(regex) : -1
    let extra = 0
    for (let i = 0; i < at; i++) extra += Number((text.charCodeAt(i) & mask) === continuing)
    return at - extra
  })
}

function replace(expr: Call<'str.replace'>): ColumnLowering {
  const { flags, all } = expr.options
  const constant = constantText(expr.args[2])
  if (flags === LITERAL || (isLiteral(expr) && constant?.includes('$') === false)) {
    return { columns: (args, context) => replaceParts(args, context, all) }
  }
  return overRows(expr, all ? 'g' : '', ({ inBytes, read, regexAt }, { length, arena }, [, , values]) => {
    const value = inBytes && constant ? asLatin1(constant) : constant
    const readValue =
      value === undefined ? textReader(flat(values!, arena), length, inBytes ? 'latin1' : 'utf8') : () => value
    const out = new BytesBuilder(types.string, length)
    for (let row = 0; row < length; row++) {
      const regex = regexAt(row)
      append(out, regex ? read(row).replace(regex, readValue(row)) : '', inBytes)
    }
    return out.finish()
  })
}

export const regexes: Lowerings<RegexName> = {
  'str.matches': matches,
  'str.extract': extract,
  'str.extractAll': (expr) => overRows(expr, 'g', extractAll),
  'str.countMatches': (expr) =>
    isLiteral(expr)
      ? { columns: countParts }
      : overRows(expr, 'g', (rows, context) => countRows(context, (row) => allMatches(rows, row).length)),
  'str.find': (expr) => (isLiteral(expr) ? { columns: findPart } : overRows(expr, '', find)),
  'str.replace': replace,
}
