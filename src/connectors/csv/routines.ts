import { eachRow, increase, item, load, routines, store } from '../../executor/routine.js'

export const [LF, CR, SPACE] = [10, 13, 32]

/** What a scan leaves in its array of state. */
export const STATE = { next: 0, rows: 1, fields: 2, lines: 2, start: 3 } as const
/** Why {@link tokenize} stopped. */
export const STOP = { end: 0, oddRow: 1, textAfterQuote: 2 } as const

const byteAt = (address: string, offset = 0): string => `(i32.load8_u offset=${offset} ${address})`
const plus = (value: string, amount: number): string => `(i32.add ${value} #${amount})`
const set = (local: string, value: string): string => `(local.set $${local} ${value})`
const isAny = (value: string, choices: readonly string[]): string =>
  choices.map((choice) => `(i32.eq ${value} ${choice})`).reduce((a, b) => `(i32.or ${a} ${b})`)
const leave = (slot: keyof typeof STATE, value: string): string => store('%state', `#${STATE[slot]}`, value)

const SCAN_LOCALS = 'base mask:i64 at byte quoted closed block:v128'
const BREAKS = [`#${LF}`, `#${CR}`]
const IS_CRLF = `(i32.and (i32.eq %byte #${CR}) (i32.eq ${byteAt('%at', 1)} #${LF}))`

/** Runs `body` with `at` and `byte` on each of `marks` from `start` to `end`. It may branch to `$scan` and `$done`. */
function eachMark(marks: readonly string[], body: string): string {
  const hits = marks.map((mark) => `(i8x16.eq %block (i8x16.splat ${mark}))`).reduce((a, b) => `(v128.or ${a} ${b})`)
  const quarters = [0, 16, 32, 48].map(
    (offset) => `${set('block', `(v128.load offset=${offset} %base)`)}
      ${set('mask', `(i64.or %mask (i64.shl (i64.extend_i32_u (i8x16.bitmask ${hits})) (i64.const ${offset})))`)}`,
  )
  return `${set('base', plus('%start', -64))}
    (block $done (loop $scan
      (if (i64.eqz %mask) (then
        ${increase('base', '#64')}
        (br_if $done (i32.ge_u %base %end))
        ${quarters.join(' ')}
        (br $scan)))
      ${set('at', '(i32.add %base (i32.wrap_i64 (i64.ctz %mask)))')}
      ${set('mask', '(i64.and %mask (i64.sub %mask (i64.const 1)))')}
      (br_if $done (i32.ge_u %at %end))
      ${set('byte', byteAt('%at'))}
      ${body}
      (br $scan)))`
}

/** A quote opens at the start of a field, or right after one that closed. Any other, as in `5" disk`, is text. */
const followQuotes = (onClose = ''): string => `
  (if (i32.eq %byte %quote) (then
    (if %quoted
      (then ${set('quoted', '#0')} ${set('closed', plus('%at', 1))} ${onClose})
      (else ${set('quoted', `(i32.or ${isAny('%at', ['%closed', '%start'])} ${isAny(byteAt(plus('%at', -1)), ['%separator', ...BREAKS])})`)}))
    (br $scan)))`

/** Finds where the last whole row ends, and counts the lines up to there. It looks one byte past `end`. */
export const findLastRow = routines(() => ({
  params: 'start end separator quote state',
  locals: `${SCAN_LOCALS} lines`,
  body: `${leave('next', '%start')} ${leave('lines', '#0')}
    ${eachMark(
      ['%quote', ...BREAKS],
      `${followQuotes()}
      (br_if $scan ${IS_CRLF})
      ${increase('lines', '#1')}
      (br_if $scan %quoted)
      ${leave('next', plus('%at', 1))} ${leave('lines', '%lines')}`,
    )}`,
}))

const NOTE_FIELD = `${increase('fields', '#1')}
  (if (i32.le_u %fields %width) (then ${store('%table', '%fields', '%at')}))`

/**
 * Fills `table` with up to `most` rows of `width + 1` addresses: of the byte before the row, and of that after each
 * field. It stops after a row that has another width or nothing but separators, which it does not count.
 */
export const tokenize = routines(() => ({
  params: 'start end separator quote state table width most',
  locals: `${SCAN_LOCALS} fields stop`,
  body: `(i32.store %table ${plus('%start', -1)})
    ${eachMark(
      ['%separator', '%quote', ...BREAKS],
      `(if (i32.eq %byte %separator) (then (br_if $scan %quoted) ${NOTE_FIELD} (br $scan)))
      ${followQuotes(`(if (i32.eqz ${isAny(byteAt('%at', 1), ['%separator', '%quote', ...BREAKS])})
        (then ${set('stop', `#${STOP.textAfterQuote}`)} ${leave('start', '%at')} (br $done)))`)}
      (br_if $scan (i32.or %quoted (i32.lt_u %at %start)))
      ${NOTE_FIELD}
      (if (i32.or (i32.ne %fields %width) (i32.lt_u (i32.sub %at %start) %width))
        (then ${set('stop', `#${STOP.oddRow}`)} ${leave('start', '%start')}))
      ${set('start', `(i32.add ${plus('%at', 1)} ${IS_CRLF})`)}
      (br_if $done %stop)
      ${increase('row', '#1')}
      (br_if $done (i32.eq %row %most))
      ${set('fields', '#0')}
      ${set('table', item('%table', plus('%width', 1)))}
      (i32.store %table ${plus('%start', -1)})`,
    )}
    ${leave('next', '%start')} ${leave('rows', '%row')} ${leave('fields', '%fields')}
    (return %stop)`,
}))

const trim = (edge: string, address: string, step: number): string => `
  (loop $trim (if (i32.and (i32.lt_s %from %to) (i32.eq ${byteAt(address)} #${SPACE}))
    (then ${increase(edge, `#${step}`)} (br $trim))))`

/**
 * Finds one column's values without their quotes, and gives their size. An empty field is null. In text, `""` is not;
 * other values lose the spaces around them. `validity` starts with all bits set.
 */
export const findSpans = routines((isText: boolean) => ({
  params: 'table stride rows quote starts ends validity',
  locals: 'from to quoted total bits',
  body: `${eachRow(`
    ${set('from', plus('(i32.load %table)', 1))} ${set('to', '(i32.load offset=4 %table)')}
    ${set('quoted', `(i32.and (i32.lt_s %from %to) (i32.eq ${byteAt('%from')} %quote))`)}
    ${increase('from', '%quoted')} ${set('to', '(i32.sub %to %quoted)')}
    ${isText ? '' : trim('from', '%from', 1) + trim('to', plus('%to', -1), -1)}
    (if ${isText ? '(i32.and (i32.ge_s %from %to) (i32.eqz %quoted))' : '(i32.ge_s %from %to)'} (then
      ${set('to', '%from')} ${set('bits', '(i32.add %validity (i32.shr_u %row #3))')}
      (i32.store8 %bits (i32.xor ${byteAt('%bits')} (i32.shl #1 (i32.and %row #7))))))
    ${store('%starts', '%row', '%from')} ${store('%ends', '%row', '%to')}
    ${increase('total', '(i32.sub %to %from)')} ${increase('table', '%stride')}`)}
    (return %total)`,
}))

const LOAD_SPAN = `${set('from', load('%starts'))} ${set('to', load('%ends'))}`

/** Lays values end to end and halves their doubled quotes. Gives 1 if any starts with `mark`. */
export const copySpans = routines(() => ({
  params: 'starts ends rows quote data offsets mark',
  locals: 'from to out quotes size step marked block:v128',
  body: `(i32.store %offsets #0) ${eachRow(`
    ${LOAD_SPAN}
    ${set('marked', `(i32.or %marked (i32.eq ${byteAt('%from')} %mark))`)}
    ${set('quotes', `(i32.sub #0 (i32.eq ${byteAt(plus('%from', -1))} %quote))`)}
    (loop $copy
      (v128.store (i32.add %data %out) (local.tee $block (v128.load %from)))
      ${set('size', '(i32.sub %to %from)')}
      ${set('size', '(select %size #16 (i32.lt_s %size #16))')}
      ${set('step', '(i32.ctz (i32.and %quotes (i8x16.bitmask (i8x16.eq %block (i8x16.splat %quote)))))')}
      (if (i32.lt_s %step %size) (then ${set('size', plus('%step', 1))} ${increase('from', '#1')}))
      ${increase('out', '%size')}
      (br_if $copy (i32.lt_s (local.tee $from (i32.add %from %size)) %to)))
    (i32.store offset=4 ${item('%offsets')} %out)`)}
    (return %marked)`,
}))

/** Up to here, no quotient lies so near halfway between two floats that {@link LONG_QUOTIENT} could round it wrongly. */
export const MAX_DECIMALS = 20

const DIGITS = `(block $other (loop $digits
  (br_if $other (i32.ge_u %from %to))
  (br_if $other (i32.ge_u (local.tee $digit ${plus(byteAt('%from'), -48)}) #10))
  ${set('whole', '(i64.add (i64.mul %whole (i64.const 10)) (i64.extend_i32_u %digit))')}
  ${increase('from', '#1')}
  (br $digits)))`

const halves = (name: string): string => `
  ${set('spread', `(f64.mul %${name} (f64.const 134217729))`)}
  ${set(`${name}High`, `(f64.sub %spread (f64.sub %spread %${name}))`)}
  ${set(`${name}Low`, `(f64.sub %${name} %${name}High)`)}`

/**
 * Corrects `value = whole / power` by the remainder, which Dekker's product gives exactly. A value that would print with
 * other digits is rare.
 */
const LONG_QUOTIENT = `
  (br_if $rare (i64.ge_u %whole (i64.const 100000000000000000)))
  ${halves('value')} ${halves('power')}
  ${set('product', '(f64.mul %value %power)')}
  ${set(
    'rest',
    `(f64.sub (f64.convert_i64_s (i64.sub %whole (i64.trunc_f64_s %product)))
      (f64.add (f64.add (f64.add (f64.sub (f64.mul %valueHigh %powerHigh) %product) (f64.mul %valueHigh %powerLow))
        (f64.mul %valueLow %powerHigh)) (f64.mul %valueLow %powerLow)))`,
  )}
  ${set('spread', '(f64.add %value (f64.div %rest %power))')}
  (br_if $rare (f64.ge (f64.abs (f64.sub %rest (f64.mul (f64.sub %spread %value) %power))) (f64.const 0.499)))
  ${set('value', '%spread')}`

const STORE_FLOAT = `
  ${set('decimals', '#0')}
  (if (i32.and (i32.lt_u %from %to) (i32.eq ${byteAt('%from')} %point)) (then
    ${increase('from', '#1')} ${set('decimals', '(i32.sub %to %from)')}
    (br_if $rare (i32.gt_u %decimals #${MAX_DECIMALS}))
    (br_if $rare (i32.and (i64.ne %whole (i64.const 0)) (i32.gt_u (i32.add %size %decimals) #19)))
    ${DIGITS}
    (br_if $rare (i32.and (i32.eq %decimals #${MAX_DECIMALS}) (i32.ne ${byteAt(plus('%to', -MAX_DECIMALS))} #48)))))
  (br_if $rare (i32.ne %from %to))
  ${set('power', `(f64.load ${item('%powers', '%decimals', 8)})`)}
  ${set('value', '(f64.div (f64.convert_i64_s %whole) %power)')}
  (if (i64.gt_u %whole (i64.const ${2 ** 53})) (then ${LONG_QUOTIENT}))
  (f64.store ${item('%values', '%row', 8)} (select (f64.neg %value) %value %negative))`

const STORE_INTEGER = `
  (br_if $rare (i32.ne %from %to))
  (i64.store ${item('%values', '%row', 8)} (select (i64.sub (i64.const 0) %whole) %whole %negative))`

const FLOAT_LOCALS = 'value valueHigh valueLow power powerHigh powerLow spread product rest'.replace(/\w+/g, '$&:f64')

/** Reads plain numbers as float64 or int64 in place. Lists the other rows in `rare`, and gives their count. */
export const parseNumbers = routines((isFloat: boolean) => ({
  params: 'starts ends rows values rare point powers',
  locals: `from to first size digit negative decimals count whole:i64 ${FLOAT_LOCALS}`,
  body: `${eachRow(`(block $next
    ${LOAD_SPAN}
    (if (i32.eq %from %to) (then (i64.store ${item('%values', '%row', 8)} (i64.const 0)) (br $next)))
    (block $rare
      ${set('negative', `(i32.eq ${byteAt('%from')} #45)`)}
      ${increase('from', '%negative')} ${set('first', '%from')} ${set('whole', '(i64.const 0)')}
      ${DIGITS}
      ${set('size', '(i32.sub %from %first)')}
      (br_if $rare (i32.ge_u ${plus('%size', -1)} #18))
      (br_if $rare (i32.and (i32.gt_u %size #1) (i32.eq ${byteAt('%first')} #48)))
      ${isFloat ? STORE_FLOAT : STORE_INTEGER}
      (br $next))
    ${store('%rare', '%count', '%row')} ${increase('count', '#1')})`)}
    (return %count)`,
}))
