import { sql } from 'kysely'
import * as fixed from '../../connectors/postgres/fixed-decoders.js'
import { NumericDecoder } from '../../connectors/postgres/numeric-decoder.js'
import { numericDigits, type ServerType } from '../../connectors/postgres/server-types.js'
import * as variable from '../../connectors/postgres/variable-decoders.js'
import type { Decoder, Origin } from '../../connectors/wire/decoder.js'
import { asDecimal } from '../../core/functions/supertype.js'
import {
  type DataType,
  type DecimalType,
  isFloat,
  isInteger,
  MAX_PRECISION,
  sameType,
  types,
} from '../../core/types.js'
import { Refusal, type Sql } from '../../pushdown/sql/dialect.js'
import { noType, type PostgresTraits, typeName } from '../../pushdown/sql/dialects/postgres/values.js'
import type { DeliveredColumn } from '../sql/table.js'
import type { Collation, ServerColumn } from './catalog.js'

export interface PostgresColumn extends DeliveredColumn<PostgresTraits> {
  readonly binary: boolean
  readonly collation: Collation | undefined
  decoder(source: string): Decoder
}

/** How values in binary format become a column. */
interface Codec {
  readonly type: DataType
  decoder(origin: Origin): Decoder
}

/** How a column is asked for and read. */
interface Reading {
  readonly codec: Codec
  readonly selection?: Sql
  readonly asText?: true
  readonly value: Sql | Refusal
  readonly traits?: PostgresTraits
}

const codec = (type: DataType, Kind: new (type: DataType, origin: Origin) => Decoder): Codec => ({
  type,
  decoder: (origin) => new Kind(type, origin),
})

const listOf = (item: Codec): Codec => ({
  type: types.list(item.type),
  decoder: (origin) => new variable.ArrayDecoder(item.decoder(origin), origin),
})

const OID = { name: 19, text: 25, bpchar: 1042, varchar: 1043, numeric: 1700, uuid: 2950, jsonb: 3802 }
const TEXT = codec(types.string, variable.BytesDecoder)
const FLOAT64 = codec(types.float64, fixed.EightByteDecoder)
const UNSCALED_NUMERIC = types.decimal(MAX_PRECISION, 20)

const CODECS = new Map<number, Codec>([
  [16, codec(types.boolean, fixed.BooleanDecoder)],
  [17, codec(types.binary, variable.BytesDecoder)],
  [20, codec(types.int64, fixed.EightByteDecoder)],
  [21, codec(types.int16, fixed.TwoByteDecoder)],
  [23, codec(types.int32, fixed.FourByteDecoder)],
  [114, TEXT],
  [700, codec(types.float32, fixed.FourByteDecoder)],
  [701, FLOAT64],
  [1082, codec(types.date, fixed.DateDecoder)],
  [1083, codec(types.time, fixed.TimeDecoder)],
  [1114, codec(types.datetime('us'), fixed.TimestampDecoder)],
  [1184, codec(types.datetime('us', 'UTC'), fixed.TimestampDecoder)],
  [1186, codec(types.duration('us'), fixed.IntervalDecoder)],
  [OID.jsonb, codec(types.string, variable.JsonbDecoder)],
  [OID.name, TEXT],
  [OID.text, TEXT],
  [OID.varchar, TEXT],
  [OID.bpchar, codec(types.string, variable.PaddedDecoder)],
  [OID.uuid, codec(types.string, variable.UuidDecoder)],
])

/** The server also allows a negative scale, a scale above the precision, and up to 1,000 digits. */
function decimalOf(modifier: number): DecimalType {
  if (modifier < 0) return UNSCALED_NUMERIC
  const declared = numericDigits(modifier)
  const scale = Math.max(declared.scale, 0)
  const precision = Math.max(declared.precision - declared.scale, 0) + scale
  if (precision <= MAX_PRECISION) return types.decimal(precision, scale)
  return types.decimal(
    MAX_PRECISION,
    Math.min(scale, Math.max(UNSCALED_NUMERIC.scale, MAX_PRECISION - precision + scale)),
  )
}

function codecOf(type: ServerType): Codec | undefined {
  if (type.oid === OID.numeric) return codec(decimalOf(type.modifier), NumericDecoder)
  if (type.isEnum || type.isCitext) return TEXT
  const item = type.item && codecOf(type.item)
  return item ? listOf(item) : CODECS.get(type.oid)
}

function traitsOf({ type, collation }: ServerColumn): PostgresTraits {
  if (type.isEnum) return { storage: 'enum', typeName: type.name }
  if (type.oid === OID.uuid) return { storage: 'uuid' }
  if (type.oid === OID.jsonb) return { storage: 'jsonb' }
  // A computed column whose inputs disagree has no collation, and cannot be compared as it is.
  if (!collation?.name) return undefined
  const collated = { collation: collation.name, deterministic: collation.deterministic, bytewise: collation.bytewise }
  if (type.isCitext || type.oid === OID.bpchar) return { storage: 'loose', typeName: type.name, ...collated }
  return { storage: 'text', ...collated }
}

/** A numeric is decoded at the wanted scale, so that an override also helps where the usual type is too small. */
function numericReading({ name, type, isComputed }: ServerColumn, wanted: DataType | undefined): Reading {
  const column = sql.id(name)
  if (wanted && isFloat(wanted)) {
    const selection = sql`${column}::float8`
    return { codec: FLOAT64, selection, value: new Refusal('the schema option changes its type') }
  }
  const whole = wanted && isInteger(wanted) && type.modifier < 0 ? types.decimal(MAX_PRECISION, 0) : undefined
  const decimal = wanted?.kind === 'decimal' ? wanted : (whole ?? decimalOf(type.modifier))
  const numeric = codec(decimal, NumericDecoder)
  if (!isComputed || type.modifier >= 0 || whole) return { codec: numeric, value: column }
  const rounded = sql`round(${column}, ${sql.lit(decimal.scale)})`
  return { codec: numeric, selection: rounded, value: rounded }
}

/** The server's text for a value, which for dates and times does not depend on the session's settings. */
function textReading(name: string, usual: DataType): Reading {
  const column = sql.id(name)
  let selection = sql`${column}::text`
  if (usual.kind === 'date' || usual.kind === 'datetime') {
    const zoned = usual.kind === 'datetime' && usual.timeZone !== undefined
    const iso = sql`(to_json(${zoned ? sql`${column} at time zone 'UTC'` : column}) #>> '{}')`
    selection = zoned ? sql`(${iso} || case when isfinite(${column}) then 'Z' else '' end)` : iso
  }
  return { codec: TEXT, selection, value: selection }
}

function readingOf(server: ServerColumn, wanted: DataType | undefined): Reading {
  const { name, type } = server
  const column = sql.id(name)
  const usual = codecOf(type)
  if (!usual && (!type.item || wanted?.kind === 'string')) {
    return { codec: TEXT, asText: true, value: new Refusal(`${type.name} is read as text, which SQL cannot compare`) }
  }
  if (!usual) return { codec: listOf(TEXT), selection: sql`${column}::text[]`, value: column }
  if (usual.type.kind === 'string') {
    const isText = type.oid === OID.text || type.oid === OID.varchar
    return { codec: usual, value: isText ? column : sql`${column}::text`, traits: traitsOf(server) }
  }
  if (wanted?.kind === 'string' && usual.type.kind !== 'binary') return textReading(name, usual.type)
  if (type.oid === OID.numeric) return numericReading(server, wanted)
  if (type.item?.oid === OID.numeric && wanted?.kind === 'list') {
    if (wanted.item.kind === 'decimal') return { codec: listOf(codec(wanted.item, NumericDecoder)), value: column }
    if (isFloat(wanted.item)) return { codec: listOf(FLOAT64), selection: sql`${column}::float8[]`, value: column }
  }
  return { codec: usual, value: column }
}

/** `frameName` is the column's name in the frame, and `wanted` its entry in the schema option. */
export function postgresColumn(
  server: ServerColumn,
  frameName: string,
  wanted: DataType | undefined,
  isUtf8: boolean,
): PostgresColumn {
  const { codec, selection, asText, traits, ...reading } = readingOf(server, wanted)
  const type = wanted ?? codec.type
  let { value } = reading
  if (!sameType(type, codec.type)) value = new Refusal('the schema option changes its type')
  else if (type.kind === 'string' && !isUtf8) value = new Refusal('the database does not store text as UTF-8')
  return {
    name: server.name,
    type,
    delivered: codec.type,
    selection,
    value: value instanceof Refusal ? new Refusal(`column ${JSON.stringify(frameName)}: ${value.reason}`) : value,
    traits,
    notNull: server.notNull,
    unindexed: server.unindexed,
    binary: !asText,
    collation: server.collation,
    decoder: (source) => codec.decoder({ column: frameName, source }),
  }
}

const OUTPUT_OIDS: Readonly<Record<string, number>> = {
  bool: 16,
  bytea: 17,
  int8: 20,
  int2: 21,
  int4: 23,
  text: OID.text,
  float4: 700,
  float8: 701,
  date: 1082,
  time: 1083,
  timestamp: 1114,
  timestamptz: 1184,
  interval: 1186,
}

function outputCodec(type: DataType, serverType: string): Codec {
  if (serverType === 'numeric') return codec(asDecimal(type), NumericDecoder)
  if (type.kind === 'datetime') return codec(types.datetime('us', type.timeZone), fixed.TimestampDecoder)
  return CODECS.get(OUTPUT_OIDS[serverType]!)!
}

/** Reads a value that a statement computes, which comes as the server's type for ours. */
export function computedColumn(name: string, type: DataType): PostgresColumn | Refusal {
  const serverType = typeName(type)
  if (!serverType) return noType(type)
  const { type: delivered, decoder } = outputCodec(type, serverType)
  return {
    name,
    type,
    delivered,
    value: sql.id(name),
    traits: undefined,
    binary: true,
    collation: undefined,
    decoder: (source) => decoder({ column: name, source }),
  }
}
