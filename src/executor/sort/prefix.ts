import { byteWidthOf, type FixedColumn } from '../../core/column.js'
import { isFloat } from '../../core/types.js'
import { bitsFrom, eachRow, item, load, long, routines, set, store } from '../routine.js'
import type { Arena } from '../scratch.js'

/** A sort key whose values are numbers of up to 64 bits. */
export interface NumberKey {
  readonly column: FixedColumn
  readonly descending: boolean
  readonly nullsLast: boolean
}

/** The leading keys of each row as one word. A row with a lesser word sorts first. */
export interface Prefix {
  /** From 0 up to `domain`, in scratch memory. */
  readonly words: Int32Array
  readonly domain: number
  /** On how many keys rows with equal words are known to tie. */
  readonly settled: number
}

const MAX_DOMAIN = 2 ** 31 - 1
/** Fewer values than this would tell too few rows apart to be worth two passes. */
const MIN_ROOM = 16

const [LEAST, GREATEST] = [-(2n ** 63n), 2n ** 63n - 1n]

/** Sets `value` to a signed integer that orders as the row does. All NaNs are one value, and so are both zeros. */
function readOrdered(bytes: number, unsigned: boolean, float: boolean): string {
  const suffix = bytes === 8 ? '' : `${bytes * 8}_${unsigned ? 'u' : 's'}`
  const bits = `(i64.load${suffix} ${item('%values', '%row', bytes)})`
  const flipped = (value: string) => set('value', `(i64.xor ${value} %flip)`)
  if (!float) return flipped(unsigned && bytes === 8 ? `(i64.xor ${bits} ${long(LEAST)})` : bits)
  const infinity = bytes === 8 ? 0x7ffn << 52n : 0xffn << 23n
  return `${set('value', bits)}
    ${set('sign', `(i64.shr_s %value ${long(63n)})`)}
    ${set('value', `(i64.and %value ${long(2n ** BigInt(bytes * 8 - 1) - 1n)})`)}
    ${flipped(`(select ${long(infinity + 1n)} (i64.sub (i64.xor %value %sign) %sign) (i64.gt_u %value ${long(infinity)}))`)}`
}

const LOCALS = 'value:i64 sign:i64 flip:i64 least:i64 greatest:i64'
const SET_FLIP = set('flip', '(i64.extend_i32_s %descending)')
const IS_VALID = `(i32.and ${bitsFrom('%validity', '%row')} #1)`

const measuring = routines((bytes: number, unsigned: boolean, float: boolean, nullable: boolean) => {
  const widen = (end: string, beyond: string) => {
    const isBeyond = `(i64.${beyond} %value %${end})`
    return set(end, `(select %value %${end} ${nullable ? `(i32.and ${isBeyond} ${IS_VALID})` : isBeyond})`)
  }
  return {
    params: 'rows values validity descending ends',
    locals: LOCALS,
    body: `${SET_FLIP} ${set('least', long(GREATEST))} ${set('greatest', long(LEAST))}
      ${eachRow(`${readOrdered(bytes, unsigned, float)} ${widen('least', 'lt_s')} ${widen('greatest', 'gt_s')}`)}
      (i64.store %ends %least) (i64.store offset=8 %ends %greatest)`,
  }
})

const appending = routines((bytes: number, unsigned: boolean, float: boolean, nullable: boolean) => {
  const digit = '(i32.wrap_i64 (i64.shr_u (i64.sub %value %least) (i64.extend_i32_u %shift)))'
  const orNull = nullable ? `(select (i32.add ${digit} %first) %forNull ${IS_VALID})` : digit
  return {
    params: 'rows values validity descending ends shift first forNull weight words',
    locals: LOCALS,
    body: `${SET_FLIP} ${set('least', '(i64.load %ends)')}
      ${eachRow(`${readOrdered(bytes, unsigned, float)}
        ${store('%words', '%row', `(i32.add (i32.mul ${load('%words')} %weight) ${orNull})`)}`)}`,
  }
})

/** Packs one or more keys by the ranges that their values span. The first that does not fit gives its top bits. */
export function prefixOf(keys: Iterable<NumberKey>, length: number, arena: Arena): Prefix {
  const words = arena.allocate(Int32Array, length)
  const ends = arena.allocate(BigInt64Array, 2)
  let [domain, settled] = [1, 0]
  for (const { column, descending, nullsLast } of keys) {
    const { type, values, validity } = column
    const variant = [byteWidthOf(type), type.kind.startsWith('uint'), isFloat(type), validity !== undefined] as const
    const nulls = validity === undefined ? 0 : arena.addressOf(validity)
    const source = [length, arena.addressOf(values), nulls, descending ? -1 : 0, ends.byteOffset]
    measuring(...variant)(...source)

    const span = ends[1]! > ends[0]! ? ends[1]! - ends[0]! : 0n
    const sizeAt = (shift: number) => Number(span >> BigInt(shift)) + (validity === undefined ? 1 : 2)
    let shift = 0
    while (sizeAt(shift) * domain > MAX_DOMAIN) shift++
    const size = sizeAt(shift)
    const [first, forNull] = nullsLast ? [0, size - 1] : [1, 0]
    appending(...variant)(...source, shift, first, forNull, settled === 0 ? 0 : size, words.byteOffset)
    domain *= size
    if (shift > 0) break
    settled++
    if (domain * MIN_ROOM > MAX_DOMAIN) break
  }
  return { words, domain, settled }
}
