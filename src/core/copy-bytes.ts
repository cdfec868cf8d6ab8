import { fail } from './errors.js'

export const dataViewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)

/** Offsets are 32-bit, as in Arrow. */
export function checkOffset(total: number): number {
  if (total > 0x7fff_ffff) fail('LIMIT_EXCEEDED', 'One batch of a column would hold more than 2 GiB of text or items.')
  return total
}

/** `target.set(source, at)` for arrays that do not overlap. That copies shared memory byte by byte; `fill` is a memcpy. */
export function copyBytes(source: Uint8Array, target: Uint8Array, at: number): void {
  if (source.length > 1024) Buffer.from(target.buffer, target.byteOffset + at, source.length).fill(source)
  else target.set(source, at)
}

/**
 * Copies the range that starts at `starts[i]` to the place that `offsets[i]` and `offsets[i + 1]` bound.
 * Short ranges move in whole words, and the next range overwrites the excess.
 */
export function copyRanges(source: Uint8Array, starts: Int32Array, target: Uint8Array, offsets: Int32Array): void {
  const from = dataViewOf(source)
  const to = dataViewOf(target)
  const lastRead = source.length - 8
  const lastWrite = target.length - 8
  for (let i = 0; i < starts.length; i++) {
    const read = starts[i]!
    const write = offsets[i]!
    const length = offsets[i + 1]! - write
    if (length > 192) {
      target.set(source.subarray(read, read + length), write)
    } else if (read + length <= lastRead && write + length <= lastWrite) {
      for (let k = 0; k < length; k += 8) {
        to.setInt32(write + k, from.getInt32(read + k, true), true)
        to.setInt32(write + k + 4, from.getInt32(read + k + 4, true), true)
      }
    } else {
      for (let k = 0; k < length; k++) target[write + k] = source[read + k]!
    }
  }
}
