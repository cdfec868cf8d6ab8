import { bitsColumn, type Column } from '../../../core/column.js'
import { type Call, constantText } from '../../../core/expr.js'
import { types } from '../../../core/types.js'
import { testRows } from '../functions/rows.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { Finder, split } from './occurrences.js'
import { rowsContaining, rowsWith } from './search.js'
import { flat, type Spans, spansOf, utf8 } from './spans.js'

/** Whether the row of `text` has that of `part` at its start or its end. */
export function hasAffix(text: Spans, part: Spans, row: number, atEnd: boolean): boolean {
  const from = part.starts[row]!
  const size = part.ends[row]! - from
  if (text.ends[row]! - text.starts[row]! < size) return false
  const at = atEnd ? text.ends[row]! - size : text.starts[row]!
  for (let k = 0; k < size; k++) if (text.data[at + k] !== part.data[from + k]) return false
  return true
}

function affix({ args }: Call, place: 'start' | 'end'): ColumnLowering {
  const constant = constantText(args[1])
  const needle = constant === undefined ? undefined : utf8(constant)
  return {
    columns([column, parts], context) {
      const { length, arena } = context
      if (needle) return bitsColumn(types.boolean, length, rowsWith(flat(column!, arena), needle, place, arena))
      const [text, part] = [spansOf(column!, arena), spansOf(parts!, arena)]
      return testRows(context, (row) => hasAffix(text, part, row, place === 'end'))
    },
  }
}

function containsEach([column, parts]: readonly Column[], context: ColumnContext): Column {
  const finder = new Finder(column!, parts!, context.arena)
  return testRows(context, (row) => finder.first(row) >= 0)
}

function contains(expr: Call): ColumnLowering {
  const constant = constantText(expr.args[1])
  if (!constant) return { columns: containsEach }
  const parts = [utf8(constant)]
  return {
    columns: ([column], { length, arena }) =>
      bitsColumn(types.boolean, length, rowsContaining(flat(column!, arena), parts, arena)),
  }
}

export const parts: Lowerings<'str.contains' | 'str.startsWith' | 'str.endsWith' | 'str.split'> = {
  'str.contains': contains,
  'str.split': () => ({ columns: split }),
  'str.startsWith': (expr) => affix(expr, 'start'),
  'str.endsWith': (expr) => affix(expr, 'end'),
}
