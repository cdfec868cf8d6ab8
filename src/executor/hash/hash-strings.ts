import type { Allocator } from '../../core/allocator.js'
import type { BytesColumn } from '../../core/column.js'
import { eachRow, increase, item, load, long, routines, set, store } from '../routine.js'
import { staging } from '../scratch.js'

/** Strings of up to this many bytes fit two words. */
export const INLINE_BYTES = 8
/** This many low bits of a hash hold the length of a string that fits, or else one more than `INLINE_BYTES`. */
export const LENGTH_BITS = 4

const PIECE_ROWS = 1024
const PIECE_BYTES = 1 << 17
const FACTOR = long(BigInt.asIntN(64, 0x9e37_79b9_7f4a_7c15n))

const absorb = (word: string): string => `${set('hash', `(i64.mul (i64.xor %hash ${word}) ${FACTOR})`)}
  ${set('hash', `(i64.xor %hash (i64.shr_u %hash ${long(32)}))`)}`

const hashing = routines(() => ({
  params: 'rows offsets data hashes heads',
  locals: 'at last length hash:i64 word:i64',
  body: eachRow(`${set('at', load('%offsets'))}
    ${set('length', `(i32.sub (i32.load offset=4 ${item('%offsets')}) %at)`)} ${increase('at', '%data')}
    ${set('hash', `(i64.mul (i64.extend_i32_u %length) ${FACTOR})`)}
    (if (i32.gt_u %length #${INLINE_BYTES})
      (then ${set('last', '(i32.add %at (i32.sub %length #8))')}
        (loop $words ${absorb('(i64.load %at)')} ${increase('at', '#8')} (br_if $words (i32.lt_u %at %last)))
        ${set('word', '(i64.load %last)')} ${set('length', `#${INLINE_BYTES + 1}`)})
      (else ${set('word', `(i64.extend_i32_u (i32.shl %length #2))`)}
        ${set('word', `(i64.and (i64.load %at) (i64.sub (i64.shl (i64.shl ${long(1)} %word) %word) ${long(1)}))`)}))
    (i64.store ${item('%heads', '%row', 8)} %word) ${absorb('%word')}
    ${store(
      '%hashes',
      '%row',
      `(i32.or %length (i32.shl (i32.wrap_i64 (i64.shr_u (i64.mul %hash ${FACTOR}) ${long(32 + LENGTH_BITS)})) #${LENGTH_BITS}))`,
    )}`),
}))

/**
 * Hashes strings a few at a time, so that they stay in the cache. `heads` has two words for each row from `start`: the
 * string itself, where it fits. Both arrays are in `staging`.
 */
export function forEachHashed(
  { offsets, data, length }: BytesColumn,
  visit: (start: number, hashes: Int32Array, heads: Int32Array) => void,
): void {
  for (let start = 0, rows = 0; start < length; start += rows) {
    const first = offsets[start]!
    rows = Math.min(PIECE_ROWS, length - start)
    while (rows > 1 && offsets[start + rows]! - first > PIECE_BYTES) rows >>= 1
    staging.release()
    const [hashes, heads] = [staging.allocate(Int32Array, rows), staging.allocate(Int32Array, rows * 2)]
    const bounds = staging.addressOf(offsets.subarray(start, start + rows + 1))
    const bytes = staging.addressOf(data.subarray(first, offsets[start + rows])) - first
    hashing()(rows, bounds, bytes, hashes.byteOffset, heads.byteOffset)
    visit(start, hashes, heads)
  }
}

export function hashStrings(column: BytesColumn, memory: Allocator): Int32Array {
  const all = memory.allocate(Int32Array, column.length)
  forEachHashed(column, (start, hashes) => all.set(hashes, start))
  return all
}
