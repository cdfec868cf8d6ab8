import { eachRow, increase, item, load, routines, set, store } from '../routine.js'
import type { Arena } from '../scratch.js'
import type { Prefix } from './prefix.js'

const MAX_PASS_BITS = 11
const PASS_BYTES = 4 << MAX_PASS_BITS

const slotOf = (word: string, shift: string): string => item('%counts', `(i32.and (i32.shr_u ${word} ${shift}) %mask)`)

/** Whether each word is less than the one before or, for `falling` false, whether none is. */
const trending = routines((falling: boolean) => ({
  params: 'rows words',
  body: `${increase('rows', '#-1')}
    ${eachRow(`(if (i32.${falling ? 'le_u' : 'gt_u'} ${load('%words')} (i32.load offset=4 ${item('%words')})) (then (return #0)))`)}
    (return #1)`,
}))

const countingDown = routines(() => ({
  params: 'rows order',
  body: eachRow(store('%order', '%row', '(i32.sub (i32.sub %rows #1) %row)')),
}))

/** Counts the digits of every pass. */
const counting = routines((passes: number) => {
  const count = (_: unknown, pass: number) => {
    const at = `offset=${pass * PASS_BYTES} %slot`
    return `${set('slot', slotOf('%word', `(i32.mul %bits #${pass})`))} (i32.store ${at} (i32.add (i32.load ${at}) #1))`
  }
  return {
    params: 'rows words bits mask counts',
    locals: 'word slot',
    body: `(memory.fill %counts #0 #${passes * PASS_BYTES})
      ${eachRow(`${set('word', load('%words'))}
        ${Array.from({ length: passes }, count).join('')}`)}`,
  }
})

/** Turns each count into the address at which its pairs start. */
const placing = routines(() => ({
  params: 'rows counts next',
  locals: 'count',
  body: eachRow(`${set('count', load('%counts'))} ${store('%counts', '%row', '%next')}
    ${set('next', item('%next', '%count', 8))}`),
}))

/** A pair has a row in its high half and the row's word in the low one. The first pass makes them. */
const readPair = (fromWords: boolean): string =>
  set(
    'pair',
    fromWords
      ? `(i64.or (i64.shl (i64.extend_i32_u %row) (i64.const 32)) (i64.load32_u ${item('%from')}))`
      : `(i64.load ${item('%from', '%row', 8)})`,
  )
const WORD = '(i32.wrap_i64 %pair)'

const scattering = routines((fromWords: boolean) => ({
  params: 'rows from shift mask counts',
  locals: 'pair:i64 slot to',
  body: eachRow(`${readPair(fromWords)} ${set('slot', slotOf(WORD, '%shift'))} ${set('to', '(i32.load %slot)')}
    (i32.store %slot (i32.add %to #8)) (i64.store %to %pair)`),
}))

const unpairing = routines((fromWords: boolean) => ({
  params: 'rows from order tied',
  locals: 'pair:i64 last',
  body: `${set('last', '#-1')} ${eachRow(`${readPair(fromWords)}
    ${store('%order', '%row', '(i32.wrap_i64 (i64.shr_u %pair (i64.const 32)))')}
    (i32.store8 (i32.add %tied %row) (i32.eq ${WORD} %last)) ${set('last', WORD)}`)}`,
}))

/** The rows in the order of their words, and a 1 at each position whose word equals the one before. */
export function sortPrefix({ words, domain }: Prefix, arena: Arena): { rows: Int32Array; tied: Uint8Array } {
  const { length } = words
  const [rows, tied] = [arena.allocate(Int32Array, length), arena.allocate(Uint8Array, length)]
  if (trending(true)(length, words.byteOffset)) {
    countingDown()(length, rows.byteOffset)
    return { rows, tied: tied.fill(0) }
  }
  const allBits = Math.max(32 - Math.clz32(domain - 1), 1)
  const passes = Math.ceil(allBits / MAX_PASS_BITS)
  const bits = Math.ceil(allBits / passes)
  const mask = (1 << bits) - 1
  const counts = arena.reserve(passes * PASS_BYTES)
  let from = words.byteOffset
  if (!trending(false)(length, from)) {
    counting(passes)(length, from, bits, mask, counts)
    const halves = [arena.reserve(length * 8), passes > 1 ? arena.reserve(length * 8) : 0]
    for (let pass = 0; pass < passes; pass++) {
      placing()(mask + 1, counts + pass * PASS_BYTES, halves[pass & 1]!)
      scattering(pass === 0)(length, from, pass * bits, mask, counts + pass * PASS_BYTES)
      from = halves[pass & 1]!
    }
  }
  unpairing(from === words.byteOffset)(length, from, rows.byteOffset, tied.byteOffset)
  return { rows, tied }
}
