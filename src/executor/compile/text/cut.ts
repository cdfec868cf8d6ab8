import type { Column } from '../../../core/column.js'
import type { ColumnContext, Lowerings } from '../lowering.js'
import { countChars, countsOf, flat, gather, isAllAscii, newSpans, skipChars } from './spans.js'

function slice([column, from, counts]: readonly Column[], { length, arena }: ColumnContext): Column {
  const text = flat(column!, arena)
  const { data, offsets } = text
  const [firsts, sizes] = [countsOf(from!, arena), counts && countsOf(counts, arena)]
  const ascii = isAllAscii(text)
  const spans = newSpans(data, length, arena)
  const { starts, ends } = spans
  for (let row = 0; row < length; row++) {
    const start = offsets[row]!
    const end = offsets[row + 1]!
    let first = firsts[row]!
    if (first < 0) first += ascii ? end - start : countChars(data, start, end)
    const skipped = Math.max(first, 0)
    const size = sizes === undefined ? end - start : Math.max(sizes[row]! + Math.min(first, 0), 0)
    const at = ascii ? start + Math.min(skipped, end - start) : skipChars(data, start, end, skipped)
    starts[row] = at
    ends[row] = ascii ? at + Math.min(size, end - at) : skipChars(data, at, end, size)
  }
  return gather(spans, arena)
}

export const cuts: Lowerings<'str.slice'> = {
  'str.slice': () => ({ columns: slice }),
}
