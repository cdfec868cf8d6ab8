import { countBits, isValid, newBitmap } from '../../../core/bitmap.js'
import { bytesColumn, type Column } from '../../../core/column.js'
import { checkOffset } from '../../../core/copy-bytes.js'
import type { Call } from '../../../core/expr.js'
import { bitsFrom, eachRow, item, load, routines, set, store } from '../../routine.js'
import { type Arena, scratchMemory } from '../../scratch.js'
import type { ColumnContext, ColumnLowering, Lowerings } from '../lowering.js'
import { selectedRows } from '../selection.js'
import { charCounts } from './chars.js'
import { addressesOf, joinSpans, Pieces, placeSpans } from './pieces.js'
import { addressOfBytes } from './search.js'
import { countsOf, type Spans, utf8 } from './spans.js'

const SIGNS = utf8('+-')

function pad({ options: { side, fill } }: Call<'str.pad'>): ColumnLowering {
  const fillBytes = utf8(fill).length
  return {
    columns([column, counts], { length, arena, validity }) {
      const text = placeSpans(column!, arena)
      const [widths, chars] = [countsOf(counts!, arena), charCounts(text, arena)]
      const [zeros, sizes] = [newZeros(length, arena), newZeros(length, arena)]
      const rows = validity && selectedRows(validity, length, arena)
      let most = 0
      for (let i = 0, count = rows?.length ?? length; i < count; i++) {
        const row = rows ? rows[i]! : i
        sizes[row] = checkOffset(Math.max(widths[row]! - chars[row]!, 0) * fillBytes)
        most = Math.max(most, sizes[row]!)
      }
      const base = arena.reserve(most)
      Buffer.from(scratchMemory.buffer, base, most).fill(fill)
      const filler = { base, starts: zeros, ends: sizes }
      if (side !== 'afterSign') return joinSpans(side === 'end' ? [text, filler] : [filler, text], arena)
      const gaps = afterSigns(text, arena)
      return joinSpans([{ ...text, ends: gaps }, filler, { ...text, starts: gaps }], arena)
    },
  }
}

const newZeros = (length: number, arena: Arena): Int32Array => arena.allocate(Int32Array, length).fill(0)

function afterSigns({ data, starts, ends }: Spans, arena: Arena): Int32Array {
  const places = arena.allocate(Int32Array, starts.length)
  for (let row = 0; row < places.length; row++) {
    const start = starts[row]!
    places[row] = start + Number(start < ends[row]! && (data[start] === SIGNS[0] || data[start] === SIGNS[1]))
  }
  return places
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

/** `branches` has four words for each: the addresses of its spans and of its validity. */
const pick = routines(() => ({
  params: 'rows choices known branches starts ends validity',
  locals: 'branch byte',
  body: eachRow(`
    ${set('branch', item('%branches', `(select ${load('%choices')} #0 (i32.and ${bitsFrom('%known', '%row')} #1))`, 16))}
    ${store('%starts', '%row', `(i32.add (i32.load %branch) ${load('(i32.load offset=4 %branch)')})`)}
    ${store('%ends', '%row', `(i32.add (i32.load %branch) ${load('(i32.load offset=8 %branch)')})`)}
    ${set(
      'byte',
      `(i32.or (select %byte #0 (i32.and %row #7))
      (i32.shl (i32.and ${bitsFrom('(i32.load offset=12 %branch)', '%row')} #1) (i32.and %row #7)))`,
    )}
    (i32.store8 (i32.add %validity (i32.shr_u %row #3)) %byte)`),
}))

/** Takes each row from the branch that `choices` names, or from the first where that is not `known`. */
export function chooseBytes(
  choices: Int32Array,
  known: Uint8Array | undefined,
  branches: readonly Column[],
  { length, arena }: ColumnContext,
): Column {
  const [all, validity] = [newBitmap(length, true, arena), newBitmap(length, false, arena)]
  const table = branches.flatMap((branch) => [
    ...addressesOf(placeSpans(branch, arena), arena),
    arena.addressOf(branch.validity ?? all),
  ])
  const [starts, ends] = [arena.allocate(Int32Array, length), arena.allocate(Int32Array, length)]
  const arrays = [choices, known ?? all, Int32Array.from(table), starts, ends, validity]
  pick()(length, ...arrays.map((array) => arena.addressOf(array)))
  const { offsets, data } = joinSpans([{ base: 0, starts, ends }], arena)
  return bytesColumn(branches[0]!.type, offsets, data, countBits(validity, length) < length ? validity : undefined)
}

export const combinations: Lowerings<'str.pad' | 'concatStr'> = { 'str.pad': pad, concatStr: concat }
