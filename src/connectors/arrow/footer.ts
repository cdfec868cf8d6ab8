import { dataViewOf } from '../../core/copy-bytes.js'

// Arrow's own reader of footers also wants to read the batches, and copies each. A footer is a small flatbuffer.

/** Where a message lies in a file. */
export interface Block {
  readonly start: number
  readonly end: number
}

export interface Footer {
  /** The schema, as the flatbuffer of a message. */
  readonly schemaMessage: Uint8Array
  /** The dictionaries, and then the batches. */
  readonly blocks: readonly Block[]
}

const Slot = { version: 0, schema: 1, dictionaries: 2, batches: 3 } as const
const BLOCK_BYTES = 24

/**
 * The start of a message that holds a schema: the place of its table, the table's layout, and the table. That has the
 * way back to its layout, the distance to the schema, the version, and the kind of message.
 */
const MESSAGE = Buffer.from('10000000' + '0a000c0008000a0004000000' + '0c000000000000000000010000000000', 'hex')
const [SCHEMA_AT, VERSION_AT] = [20, 24]

export function decodeFooter(bytes: Uint8Array): Footer {
  const view = dataViewOf(bytes)
  const follow = (at: number) => at + view.getUint32(at, true)
  const table = follow(0)
  const layout = table - view.getInt32(table, true)
  /** 0 where the footer leaves the field out. */
  const placeOf = (slot: number) => {
    const offset = 4 + slot * 2 < view.getUint16(layout, true) ? view.getUint16(layout + 4 + slot * 2, true) : 0
    return offset && table + offset
  }
  const blocks: Block[] = []
  for (const place of [placeOf(Slot.dictionaries), placeOf(Slot.batches)].filter(Boolean)) {
    const list = follow(place)
    for (let i = 0; i < view.getUint32(list, true); i++) {
      const at = list + 4 + i * BLOCK_BYTES
      const start = Number(view.getBigUint64(at, true))
      blocks.push({ start, end: start + view.getUint32(at + 8, true) + Number(view.getBigUint64(at + 16, true)) })
    }
  }
  if (!placeOf(Slot.schema)) throw new Error('it has no schema')
  const schemaMessage = Buffer.concat([MESSAGE, bytes])
  schemaMessage.writeUInt32LE(MESSAGE.length + follow(placeOf(Slot.schema)) - SCHEMA_AT, SCHEMA_AT)
  if (placeOf(Slot.version)) schemaMessage.writeInt16LE(view.getInt16(placeOf(Slot.version), true), VERSION_AT)
  return { schemaMessage, blocks }
}
