import { constants } from 'node:buffer'
import type { BytesColumn } from '../../../core/column.js'
import { isAllAscii } from './spans.js'

/**
 * Reads rows as JS strings, or with `latin1` as a character for each byte. Where those are the same, all rows are
 * decoded at once, unless only a few will be read.
 */
export function textReader(
  column: BytesColumn,
  reads = column.length,
  encoding: 'utf8' | 'latin1' = 'utf8',
): (row: number) => string {
  const { data, offsets, length } = column
  const buffer = Buffer.from(data.buffer, data.byteOffset, data.length)
  const [first, last] = [offsets[0]!, offsets[length]!]
  if (reads * 16 < length || last - first > constants.MAX_STRING_LENGTH) {
    return (row) => buffer.toString(encoding, offsets[row]!, offsets[row + 1]!)
  }
  const all = buffer.toString('latin1', first, last)
  if (encoding === 'latin1' || isAllAscii(column))
    return (row) => all.slice(offsets[row]! - first, offsets[row + 1]! - first)
  return (row) => {
    const [start, end] = [offsets[row]!, offsets[row + 1]!]
    let at = start
    while (at < end && data[at]! < 0x80) at++
    return at === end ? all.slice(start - first, end - first) : buffer.toString('utf8', start, end)
  }
}
