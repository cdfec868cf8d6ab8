import { bytesColumn, type Column, type FixedColumn } from '../../../core/column.js'
import { type FormatToken, SLOT } from '../../../core/time-format.js'
import { type DataType, types } from '../../../core/types.js'
import { bitsFrom, eachRow, increase, item, load, routines, set, store } from '../../routine.js'
import type { Arena } from '../../scratch.js'
import { ticksPerSecond } from './ticks.js'

const FIELDS = ['year', 'month', 'day', 'hour', 'minute', 'second', 'nanosecond'] as const
const MAX_BYTES = 48
const ZERO = 48
/** Counted from the first of March of the year 0. */
const [DAYS_TO_1970, DAYS_TO_10000] = [719_468, 3_652_365]

const over = (value: string, divisor: number) => `(i32.div_u ${value} #${divisor})`
const less = (value: string, count: string, size: number) => `(i32.sub ${value} (i32.mul ${count} #${size}))`

/** Writes a local as `width` digits, two at a time from the right, and uses it up. */
function digits(local: string, width: number): string {
  let code = set('to', `(i32.add %at %${local}At)`)
  for (let end = width; end > 1; end -= 2) {
    code += `${set('rest', end > 2 ? over(`%${local}`, 100) : '#0')} ${set('pair', less(`%${local}`, '%rest', 100))}
      ${set(local, '%rest')}
      (i32.store16 offset=${end - 2} %to ${less('(i32.add (i32.shl %pair #8) #0x3030)', '(i32.shr_u (i32.mul %pair #103) #10)', 2559)})`
  }
  return width % 2 === 0 ? code : `${code} (i32.store8 %to (i32.add %${local} #${ZERO}))`
}

/** Sets the `whole` days, `second` of the day and `nanosecond`, which has `fraction` digits. */
function splitTicks(perSecond: number, fraction: number): string {
  const perDay = `(i64.const ${perSecond * 86_400})`
  const scale = 10 ** fraction
  const past = `(i32.wrap_i64 (i64.sub %ticks (i64.mul (i64.extend_i32_u %second) (i64.const ${perSecond}))))`
  return `${set('ticks', `(i64.load ${item('%values', '%row', 8)})`)}
    ${set('whole', `(i64.div_s %ticks ${perDay})`)} ${set('ticks', `(i64.sub %ticks (i64.mul %whole ${perDay}))`)}
    ${set('borrow', '(i64.shr_s %ticks (i64.const 63))')}
    ${set('whole', '(i64.add %whole %borrow)')} ${set('ticks', `(i64.add %ticks (i64.and %borrow ${perDay}))`)}
    ${set('second', `(i32.wrap_i64 (i64.div_u %ticks (i64.const ${perSecond})))`)}
    ${set('nanosecond', scale >= perSecond ? `(i32.mul ${past} #${scale / perSecond})` : over(past, perSecond / scale))}`
}

/** Gives the bytes written, or -1 at a year of other than four digits. `perSecond` is 0 for dates. */
const writing = routines((perSecond: number, fraction: number, nullable: boolean) => ({
  params: `rows values validity template width offsets data ${FIELDS.map((field) => `${field}At`).join(' ')}`,
  locals: `ticks:i64 whole:i64 borrow:i64 at to rest pair quarters ${FIELDS.join(' ')}`,
  body: `${set('at', '%data')} ${store('%offsets', '#0', '#0')}
    ${eachRow(`(if ${nullable ? `(i32.and ${bitsFrom('%validity', '%row')} #1)` : '#1'} (then
      ${perSecond === 0 ? `${set('whole', `(i64.extend_i32_s ${load('%values')})`)} ${set('second', '#0')}` : splitTicks(perSecond, fraction)}
      ${set('whole', `(i64.add %whole (i64.const ${DAYS_TO_1970}))`)}
      (if (i64.ge_u %whole (i64.const ${DAYS_TO_10000})) (then (return #-1)))
      ${set('quarters', '(i32.add (i32.mul (i32.wrap_i64 %whole) #4) #3)')}
      ${increase('quarters', `(i32.and (i32.add (i32.mul ${over('%quarters', 146_097)} #3) #3) #-4)`)}
      ${set('year', over('%quarters', 1461))} ${set('day', `(i32.shr_u ${less('%quarters', '%year', 1461)} #2)`)}
      ${set('month', over('(i32.add (i32.mul %day #5) #2)', 153))}
      ${set('rest', '(i32.ge_u %month #10)')} ${increase('year', '%rest')}
      ${increase('day', `(i32.sub #1 ${over('(i32.add (i32.mul %month #153) #2)', 5)})`)}
      ${increase('month', less('#3', '%rest', 12))}
      ${set('hour', over('%second', 3600))} ${set('second', less('%second', '%hour', 3600))}
      ${set('minute', over('%second', 60))} ${set('second', less('%second', '%minute', 60))}
      ${[0, 16, 32].map((k) => `(v128.store offset=${k} %at (v128.load offset=${k} %template))`).join('')}
      ${FIELDS.map((field) => digits(field, field === 'year' ? 4 : field === 'nanosecond' ? fraction : 2)).join('')}
      ${increase('at', '%width')}))
      (i32.store offset=4 ${item('%offsets')} (i32.sub %at %data))`)}
    (return (i32.sub %at %data))`,
}))

/** Gives nothing where a year does not fit. */
type PlainWriter = (column: Column, validity: Uint8Array | undefined, arena: Arena) => Column | undefined

/** For dates and datetimes without a zone, where the format is short and puts each number at one fixed place. */
export function plainWriter(type: DataType, tokens: readonly FormatToken[]): PlainWriter | undefined {
  if (type.kind !== 'date' && (type.kind !== 'datetime' || type.timeZone)) return undefined
  const text: number[] = []
  // What the format leaves out is written past the end of the row.
  const places: number[] = FIELDS.map(() => MAX_BYTES)
  let fraction = 0
  for (const { kind, slot, width, mark, texts } of tokens) {
    if (kind === 'text') {
      text.push(...texts[0]!)
      continue
    }
    const field = FIELDS.findIndex((name) => SLOT[name] === slot)
    if (places[field] !== MAX_BYTES || width === 0 || (kind === 'number' && mark !== ZERO)) return undefined
    if (kind === 'fraction') fraction = width
    if (kind === 'fraction' && mark !== 0) text.push(mark)
    places[field] = text.length
    text.push(...new Uint8Array(width))
  }
  if (text.length > MAX_BYTES) return undefined
  const [template, perSecond] = [Uint8Array.from(text), type.kind === 'date' ? 0 : ticksPerSecond(type)]
  return (column, validity, arena) => {
    const { length, values } = column as FixedColumn
    const offsets = arena.allocate(Int32Array, length + 1)
    const data = arena.allocate(Uint8Array, length * text.length)
    const inputs = [arena.addressOf(values), validity ? arena.addressOf(validity) : 0, arena.addressOf(template)]
    const write = writing(perSecond, fraction, validity !== undefined)
    const bytes = write(length, ...inputs, text.length, offsets.byteOffset, data.byteOffset, ...places)
    return bytes < 0 ? undefined : bytesColumn(types.string, offsets, data.subarray(0, bytes))
  }
}
