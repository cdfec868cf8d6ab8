// What each of the server's types holds, and how it is sent.
import * as encode from '../../../connectors/postgres/encoders.js'
import { numericDigits, type ServerType } from '../../../connectors/postgres/server-types.js'
import { asDecimal } from '../../../core/functions/supertype.js'
import { type DataType, isInteger, isNested, itemTypeOf, MAX_PRECISION, types } from '../../../core/types.js'
import { domainOf } from '../../../pushdown/sql/dialects/postgres/values.js'
import { NO_TRAILING_SPACE, oneOf, type Slot } from '../../fit.js'

export interface Format {
  readonly slot: Slot
  readonly encoder: encode.Encoder
  /** Set where values are sent as text, which the server must cast to their type. */
  readonly sentAs?: 'text' | 'text[]' | undefined
}

/** The labels of each enum, by its oid. */
export type Labels = ReadonlyMap<number, readonly string[]>

export const OID = {
  bool: 16,
  bytea: 17,
  char: 18,
  name: 19,
  int8: 20,
  int2: 21,
  int4: 23,
  text: 25,
  json: 114,
  float4: 700,
  float8: 701,
  money: 790,
  bpchar: 1042,
  varchar: 1043,
  date: 1082,
  time: 1083,
  timestamp: 1114,
  timestamptz: 1184,
  interval: 1186,
  timetz: 1266,
  numeric: 1700,
  uuid: 2950,
  jsonb: 3802,
}

/** The server cuts longer names. */
export const MAX_NAME_BYTES = 63
const JSONB_VERSION = 1

const plain = (type: DataType, encoder: encode.Encoder): Format => ({ slot: { type }, encoder })
const text = (limits?: Partial<Slot>, encoder = encode.bytes()): Format => ({
  slot: { type: types.string, noNul: true, ...limits },
  encoder,
})
const parsed = (limits?: Partial<Slot>): Format => ({ ...text(limits), sentAs: 'text' })

const PLAIN = new Map<number, Format>([
  [OID.bool, plain(types.boolean, encode.boolean)],
  [OID.bytea, plain(types.binary, encode.bytes())],
  [OID.int2, plain(types.int16, encode.twoBytes)],
  [OID.int4, plain(types.int32, encode.fourBytes)],
  [OID.int8, plain(types.int64, encode.eightBytes)],
  [OID.float4, plain(types.float32, encode.fourBytes)],
  [OID.float8, plain(types.float64, encode.eightBytes)],
  [OID.date, { slot: { type: types.date, domain: domainOf(types.date) }, encoder: encode.date }],
  [OID.text, text()],
  [OID.name, text({ maxBytes: MAX_NAME_BYTES })],
  [OID.char, parsed({ maxBytes: 1 })],
  [OID.uuid, text({ test: { reason: 'it is no UUID of 8-4-4-4-12 hex digits', passes: encode.isUuid } }, encode.uuid)],
])

/** For text that the server would round to so many decimal places. */
function roundedTo(places: number): Format {
  const tooLong = new RegExp(`\\.\\d{${places}}\\d*[1-9]`)
  const passes = (data: Uint8Array, start: number, end: number) =>
    !tooLong.test(Buffer.from(data.subarray(start, end)).toString('latin1'))
  return parsed({ test: { reason: 'it would be rounded', passes } })
}

/** The microseconds that a type with this many digits after the second counts in. */
const tickOf = (digits: number): bigint => 10n ** BigInt(digits < 0 || digits > 6 ? 0 : 6 - digits)

function temporal(type: DataType, step: bigint, encoder: encode.Encoder): Format {
  return { slot: { type, domain: { ...domainOf(type)!, step } }, encoder }
}

/** The modifier has a bit for each field that is kept. Days are never sent, so a type without hours holds only zero. */
function intervalFormat(modifier: number): Format {
  const type = types.duration('us')
  const [hour, minute, second] = [10, 11, 12].map((bit) => modifier < 0 || (modifier >> (16 + bit)) & 1)
  if (second) return temporal(type, tickOf(modifier & 0xffff), encode.interval)
  if (minute || hour) return temporal(type, minute ? 60_000_000n : 3_600_000_000n, encode.interval)
  return { slot: { type, domain: { least: 0n, greatest: 0n, step: 1n } }, encoder: encode.interval }
}

function numericFormat(modifier: number, from: DataType): Format {
  const decimal = (precision: number, scale: number) =>
    plain(types.decimal(precision, scale), encode.numeric(precision, scale))
  const exact = isInteger(from) || from.kind === 'decimal' ? asDecimal(from) : undefined
  if (modifier < 0) return exact ? decimal(exact.precision, exact.scale) : parsed()
  const { precision, scale } = numericDigits(modifier)
  if (precision <= MAX_PRECISION && scale >= 0 && scale <= precision) return decimal(precision, scale)

  const kept = Math.max(Math.min(scale, exact?.scale ?? 20), 0)
  const { slot, encoder } = decimal(MAX_PRECISION, kept)
  const greatest = 10n ** BigInt(Math.max(precision - scale + kept, 0)) - 1n
  return {
    slot: { ...slot, domain: { least: -greatest, greatest, step: 10n ** BigInt(Math.max(-scale, 0)) } },
    encoder,
  }
}

/** `jsonb` keeps its strings as text. */
function withoutNul(type: DataType): Slot {
  if (type.kind === 'struct') return { type, fields: type.fields.map((field) => withoutNul(field.type)) }
  if (type.kind === 'list' || type.kind === 'map') return { type, item: withoutNul(itemTypeOf(type)) }
  return { type, noNul: type.kind === 'string' }
}

/** How values of a type go into a column of the server's. */
export function formatOf(server: ServerType, labels: Labels, from: DataType): Format {
  const { oid, modifier, item } = server
  if (item && from.kind !== 'string') {
    const { slot, encoder, sentAs } = formatOf(item, labels, from.kind === 'list' ? from.item : from)
    return {
      slot: { type: types.list(slot.type), item: slot },
      encoder: encode.array(sentAs ? OID.text : item.declaredOid, encoder),
      sentAs: sentAs && 'text[]',
    }
  }
  if (server.isEnum) return text({ test: oneOf(labels.get(oid) ?? []) })
  if (server.isCitext) return text()
  const maxCharacters = modifier < 0 ? undefined : modifier - 4
  switch (oid) {
    case OID.varchar:
      return text({ maxCharacters })
    case OID.bpchar:
      return text({ maxCharacters, test: NO_TRAILING_SPACE })
    case OID.numeric:
      return numericFormat(modifier, from)
    case OID.time:
      return temporal(types.time, 1000n * tickOf(modifier), encode.time)
    case OID.timestamp:
      return temporal(types.datetime('us'), tickOf(modifier), encode.timestamp)
    case OID.timestamptz: {
      const zone = from.kind === 'datetime' ? from.timeZone : undefined
      return temporal(types.datetime('us', zone ?? 'UTC'), tickOf(modifier), encode.timestamp)
    }
    case OID.interval:
      return intervalFormat(modifier)
    case OID.money:
      return roundedTo(2)
    case OID.timetz:
      return roundedTo(modifier < 0 ? 6 : modifier)
    case OID.json:
    case OID.jsonb: {
      const version = oid === OID.jsonb ? JSONB_VERSION : undefined
      if (!isNested(from)) return text({}, encode.bytes(version))
      return { slot: version ? withoutNul(from) : { type: from }, encoder: encode.json(version) }
    }
    default:
      // The text of a whole array would bypass the limits on its items.
      if (item && item.modifier >= 0) return formatOf(server, labels, types.list(from))
      return PLAIN.get(oid) ?? parsed()
  }
}
