import { sql } from 'kysely'
import { labelsOf, parseType, type ServerType } from '../../connectors/clickhouse/server-types.js'
import { type DataType, formatType, isBytes, MAX_PRECISION, sameType, types } from '../../core/types.js'
import { Refusal, type Sql } from '../../pushdown/sql/dialect.js'
import { type ClickhouseTraits, castTo, noType, typeName } from '../../pushdown/sql/dialects/clickhouse/values.js'
import type { DeliveredColumn } from '../sql/table.js'

export type ClickhouseColumn = DeliveredColumn<ClickhouseTraits>

function traitsOf(server: ServerType): ClickhouseTraits {
  const { base, args, converted } = server
  const ticks = (name: string, least: bigint, greatest: bigint, step: bigint): ClickhouseTraits => ({
    storage: 'ticks',
    typeName: name,
    domain: { least, greatest, step },
  })
  switch (converted && base) {
    case 'Date':
      return ticks('Date', 0n, 65_535n, 1n)
    case 'DateTime':
      return ticks(`DateTime('UTC')`, 0n, (2n ** 32n - 1n) * 1000n, 1000n)
    case 'DateTime64': {
      const digits = Number(args[0])
      const step = 10n ** BigInt(digits === 0 ? 3 : (9 - digits) % 3)
      return ticks(`DateTime64(${digits}, 'UTC')`, -(2n ** 62n), 2n ** 62n, step)
    }
    case 'UUID':
      return { storage: 'uuid' }
    case 'FixedString':
      return { storage: 'fixed', bytes: Number(args[0]) }
    case 'Enum8':
    case 'Enum16':
      return { storage: 'enum', labels: new Set(labelsOf(server)) }
    default:
      return undefined
  }
}

/** Whether a cast from one type to the other would leave every stored value as it is. */
function onlyRelabels(from: DataType, to: DataType): boolean {
  if (from.kind === 'list' && to.kind === 'list') return onlyRelabels(from.item, to.item)
  if (from.kind !== 'datetime' || to.kind !== 'datetime') return sameType(from, to) || (isBytes(from) && isBytes(to))
  return from.unit === to.unit && (to.timeZone !== undefined || from.timeZone === 'UTC')
}

/** `override` is the column's type in the `schema` option. */
export function clickhouseColumn(name: string, described: string, override: DataType | undefined): ClickhouseColumn {
  const server = parseType(described)
  const type = override ?? server.type
  const stored = sql.id(name)
  if (server.base === 'Nothing' && !override) {
    return { name, type: types.null, delivered: types.null, traits: undefined, value: noType(types.null) }
  }
  // Read as bytes, a fixed string keeps its trailing zeros.
  if (server.base === 'FixedString' && type.kind === 'binary') {
    const value = new Refusal('ClickHouse compares a FixedString without its trailing zeros')
    return { name, type, delivered: type, traits: undefined, value }
  }
  const selection = server.converted ? castTo(stored, server.wire) : undefined
  const delivered = onlyRelabels(server.type, type) ? type : server.type
  let value: Sql | Refusal = selection ?? stored
  if (delivered !== type) value = new Refusal(`"${name}" is converted to ${formatType(type)} after it is read`)
  if (server.base === 'Decimal' && Number(server.args[0]) > MAX_PRECISION) {
    value = new Refusal(`"${name}" may hold more than ${MAX_PRECISION} digits`)
  }
  const traits = type.kind === 'binary' ? undefined : traitsOf(server)
  return { name, type, delivered, selection, value, traits, notNull: !server.nullable }
}

/** A column that the dialect's `output` selects. */
export function computedColumn(name: string, type: DataType): ClickhouseColumn | Refusal {
  return typeName(type) ? { name, type, delivered: type, traits: undefined, value: sql.id(name) } : noType(type)
}
