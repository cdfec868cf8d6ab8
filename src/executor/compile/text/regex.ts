import { bitmapBytes, bothValid, clearBit, isValid } from '../../../core/bitmap.js'
import { type BytesColumn, bitsColumn, type Column } from '../../../core/column.js'
import type { Call } from '../../../core/expr.js'
import { types } from '../../../core/types.js'
import type { Arena } from '../../scratch.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { selectedRows } from '../selection.js'
import { textReader } from './js-text.js'
import { type RegexShape, shapeOf } from './regex-shape.js'
import { rowsContaining, rowsWith } from './search.js'
import { constantText, flat, utf8 } from './spans.js'

type RegexCall = Extract<Call, { options: { flags: string } }>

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
export function regexReader(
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

export const explainPattern: ColumnLowering['explain'] = () => [
  'INVALID_VALUE',
  'the pattern is no valid regular expression. Correct it, or filter such rows out',
]

function matches(expr: Call<'str.matches'>): ColumnLowering {
  const shape = shapeOf(constantText(expr.args[1]) ?? '', expr.options.flags)
  const regexes = regexReader(expr, '')
  return {
    explain: explainPattern,
    columns([column, patterns], context) {
      const { length, arena } = context
      const text = flat(column!, arena)
      const bits = candidatesOf(shape, text, arena)
      if (!shape.sufficient) {
        const rows = selectedRows(bits, length, arena)
        const [read, regexAt] = [textReader(text, rows.length), regexes(patterns!, context)]
        for (let i = 0; i < rows.length; i++) if (!regexAt(rows[i]!)?.test(read(rows[i]!))) clearBit(bits, rows[i]!)
      }
      return bitsColumn(types.boolean, length, bits)
    },
  }
}

export const regexes: Lowerings<'str.matches'> = { 'str.matches': matches }
