import { clearBit, isValid, newBitmap } from '../../../core/bitmap.js'
import type { Column } from '../../../core/column.js'
import { checkOffset } from '../../../core/copy-bytes.js'
import type { Call } from '../../../core/expr.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { charCounts } from './chars.js'
import { Pieces, placeSpans } from './pieces.js'
import { addressOfBytes } from './search.js'
import { countsOf, utf8 } from './spans.js'

const FILL_RUN = 256
const SIGNS = utf8('+-')

function pad({ options: { side, fill } }: Call<'str.pad'>): ColumnLowering {
  const run = utf8(fill.repeat(FILL_RUN))
  const fillBytes = run.length / FILL_RUN
  const [atEnd, afterSign] = [side === 'end', side === 'afterSign']
  return {
    columns([column, counts], { length, arena, validity }) {
      const text = placeSpans(column!, arena)
      const { data, starts, ends, base } = text
      const [widths, filler, out] = [countsOf(counts!, arena), arena.addressOf(run), new Pieces(arena, length, 3)]
      const chars = charCounts(text, arena)
      for (let row = 0; row < length; row++, out.endRow()) {
        if (!isValid(validity, row)) continue
        const start = starts[row]!
        const end = ends[row]!
        const signed = afterSign && start < end && (data[start] === SIGNS[0] || data[start] === SIGNS[1])
        const gap = atEnd ? end : start + Number(signed)
        const missing = checkOffset((widths[row]! - chars[row]!) * fillBytes)
        if (gap > start) out.add(base, start, gap)
        for (let left = missing; left > 0; left -= run.length) out.add(filler, 0, Math.min(left, run.length))
        if (gap < end) out.add(base, gap, end)
      }
      return out.finish()
    },
  }
}

function concat({ options: { separator, ignoreNulls } }: Call<'concatStr'>): ColumnLowering {
  const between = utf8(separator)
  return {
    seesNulls: ignoreNulls,
    columns(columns, { length, arena }) {
      const parts = columns.map((column) => placeSpans(column, arena))
      const skips = columns.map((column) => (ignoreNulls ? column.validity : undefined))
      const [glue, out] = [addressOfBytes(between, arena), new Pieces(arena, length, parts.length * 2)]
      for (let row = 0; row < length; row++) {
        let needsGlue = false
        for (let i = 0; i < parts.length; i++) {
          if (!isValid(skips[i], row)) continue
          if (needsGlue) out.add(glue, 0, between.length)
          out.addRow(parts[i]!, row)
          needsGlue = between.length > 0
        }
        out.endRow()
      }
      return out.finish()
    },
  }
}

/** Takes each row from the branch that `choices` names, or from the first where that is not `known`. */
export function chooseBytes(
  choices: Int32Array,
  known: Uint8Array | undefined,
  branches: readonly Column[],
  { length, arena }: ColumnContext,
): Column {
  const parts = branches.map((branch) => placeSpans(branch, arena))
  const validities = branches.map((branch) => branch.validity)
  const validity = validities.some(Boolean) ? newBitmap(length, true, arena) : undefined
  const out = new Pieces(arena, length)
  for (let row = 0; row < length; row++) {
    const choice = isValid(known, row) ? choices[row]! : 0
    out.addRow(parts[choice]!, row)
    out.endRow()
    if (validity && !isValid(validities[choice], row)) clearBit(validity, row)
  }
  return out.finish(validity, branches[0]!.type)
}

export const combinations: Lowerings<'str.pad' | 'concatStr'> = { 'str.pad': pad, concatStr: concat }
