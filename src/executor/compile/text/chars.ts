import { eachRow, increase, load, long, routines, set, store } from '../../routine.js'
import type { Arena } from '../../scratch.js'
import { addressesOf, type Placed } from './pieces.js'

// These routines read eight bytes at a time, and keep a 1 in each byte that begins a character.

const ONES = long('0x0101010101010101')

const leadsAt = (at: string): string => `${set('word', `(i64.load ${at})`)}
  ${set('leads', `(i64.and ${ONES} (i64.or (i64.shr_u %word ${long(6)}) (i64.shr_u (i64.xor %word ${long(-1)}) ${long(7)})))`)}`

/** Drops the leads past the first `size` bytes, where that is 1 to 8. */
const keepFirst = (size: string): string =>
  set('leads', `(i64.shl %leads (i64.extend_i32_u (i32.shl (i32.sub #8 ${size}) #3)))`)

/** Each byte holds the number of leads up to it. */
const RUNNING = `(i64.mul %leads ${ONES})`
const TOTAL = `(i32.wrap_i64 (i64.shr_u ${RUNNING} ${long(56)}))`

const least = (a: string, b: string): string => `(select ${a} ${b} (i32.lt_s ${a} ${b}))`

const WORDS = 'word:i64 leads:i64'
const ROW_BOUNDS = `${set('start', `(i32.add %base ${load('%starts')})`)} ${set('end', `(i32.add %base ${load('%ends')})`)}`

const count = routines(() => ({
  params: 'base starts ends rows out',
  locals: `start end count ${WORDS}`,
  body: eachRow(`${ROW_BOUNDS} ${set('count', '#0')}
    (if (i32.lt_u %start %end) (then
      (loop $words
        ${leadsAt('%start')}
        (if (i32.lt_u (local.tee $start (i32.add %start #8)) %end) (then ${increase('count', TOTAL)} (br $words))))
      ${keepFirst('(i32.sub (i32.add %end #8) %start)')} ${increase('count', TOTAL)}))
    ${store('%out', '%row', '%count')}`),
}))

/** The number of characters in each row. */
export function charCounts(text: Placed, arena: Arena): Int32Array {
  const counts = arena.allocate(Int32Array, text.starts.length)
  count()(...addressesOf(text, arena), counts.length, counts.byteOffset)
  return counts
}

/** Moves `at` to the lead that has `count` others between `at` and itself, or to `end`. */
const SKIP = `
  (if (i32.ge_s %count (i32.sub %end %at)) (then ${set('at', '%end')}) (else
    (loop $words
      ${leadsAt('%at')}
      (if (i32.le_s ${TOTAL} %count) (then
        ${set('count', `(i32.sub %count ${TOTAL})`)}
        (br_if $words (i32.lt_u (local.tee $at (i32.add %at #8)) %end)))
      (else ${increase(
        'at',
        `(i32.shr_u (i32.wrap_i64 (i64.ctz (i64.and ${long('0x4040404040404040')}
          (i64.add ${RUNNING} (i64.mul ${ONES} (i64.extend_i32_u (i32.sub #63 %count))))))) #3)`,
      )})))
    ${set('at', least('%at', '%end'))}))`

/** Moves `at` back from `end`, adding the leads that it passes to `count`, until that is no longer negative. */
const GO_BACK = `${set('at', '%end')}
  (loop $words (if (i32.and (i32.lt_s %count #0) (i32.gt_u %at %start)) (then
    ${set('step', least('(i32.sub %at %start)', '#8'))}
    ${leadsAt('(local.tee $at (i32.sub %at %step))')} ${keepFirst('%step')} ${increase('count', TOTAL)}
    (br $words))))`

const slice = routines((sized: boolean) => ({
  params: 'base starts ends rows firsts sizes froms tos',
  locals: `start end at count size step ${WORDS}`,
  body: eachRow(`${ROW_BOUNDS} ${set('at', '%start')} ${set('count', load('%firsts'))}
    ${sized ? set('size', load('%sizes')) : ''}
    (if (i32.lt_s %count #0) (then ${GO_BACK}))
    (if (i32.lt_s %count #0)
      (then (if (i32.gt_s %size #0) (then ${increase('size', '%count')})))
      (else ${SKIP}))
    ${store('%froms', '%row', '(i32.sub %at %base)')}
    ${sized ? `${set('count', '%size')} (if (i32.gt_s %count #0) (then ${SKIP}))` : set('at', '%end')}
    ${store('%tos', '%row', '(i32.sub %at %base)')}`),
}))

/** Each row from character `firsts`, which counts from the end where negative, for `sizes` characters or to its end. */
export function sliceChars(text: Placed, firsts: Int32Array, sizes: Int32Array | undefined, arena: Arena): Placed {
  const rows = firsts.length
  const [starts, ends] = [arena.allocate(Int32Array, rows), arena.allocate(Int32Array, rows)]
  const rest = [firsts, sizes ?? firsts, starts, ends].map((array) => arena.addressOf(array))
  slice(sizes !== undefined)(...addressesOf(text, arena), rows, ...rest)
  return { ...text, starts, ends }
}
