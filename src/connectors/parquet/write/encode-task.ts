import { shared } from '../../../core/allocator.js'
import { type Batch, bytesColumn, type Column } from '../../../core/column.js'
import { concatArrays, concatColumns } from '../../../core/concat.js'
import { take } from '../../../core/take.js'
import type { Task } from '../../../core/task.js'
import { type NamedType, types } from '../../../core/types.js'
import { type Arena, withArena } from '../../../executor/scratch.js'
import { type Bounds, boundsOf } from './bounds.js'
import { CODECS } from './compress.js'
import { chooseCoding } from './dictionary.js'
import { bitWidthOf, encodeHybrid } from './hybrid.js'
import type { Compression } from './options.js'
import { encodePlain, toStoredWidth } from './plain.js'
import { type Shredded, shred } from './shred.js'
import { ENCODINGS, int32Bytes, type Struct, serialize } from './thrift.js'

export interface EncodeOptions {
  readonly columns: readonly NamedType[]
  readonly compression: Compression
}

/** The rows of one row group: some whole batches, or the rows `picked` from one. */
export interface GroupRows {
  readonly partition: number
  readonly batches: readonly Batch[]
  readonly picked?: Int32Array
}

/** One leaf of a row group. Sizes count the page headers too. */
export interface Chunk extends Bounds {
  readonly slots: number
  readonly nullCount: number
  readonly bytes: number
  readonly uncompressedBytes: number
  /** 0 where there is no dictionary. */
  readonly dictionaryBytes: number
}

export interface GroupInfo {
  readonly partition: number
  readonly rows: number
  readonly chunks: readonly Chunk[]
}

/** Its one value holds the bytes of the row group. */
export interface EncodedGroup extends Batch {
  readonly tag: GroupInfo
}

const DATA_PAGE = 0
const DICTIONARY_PAGE = 2

/** Adds the leaf's dictionary page, if any, and its one data page to `output`. */
function encodeChunk(leaf: Shredded, compression: Compression, output: Uint8Array[], kept: Arena, arena: Arena): Chunk {
  let bytes = 0
  let uncompressedBytes = 0
  function addPage(kind: number, details: Struct, content: Uint8Array): void {
    const body = CODECS[compression].compress(content, arena)
    const header = serialize({ field_1: kind, field_2: content.length, field_3: body.length, ...details })
    output.push(concatArrays([header, body], kept))
    bytes += header.length + body.length
    uncompressedBytes += header.length + content.length
  }

  const { values, indices } = chooseCoding(toStoredWidth(leaf.values, arena), arena)
  const plain = encodePlain(values, arena)
  const parts = leaf.levels.flatMap((levels) => [int32Bytes(levels.length), levels])
  if (indices === undefined) parts.push(plain)
  else {
    addPage(DICTIONARY_PAGE, { field_7: { field_1: values.length, field_2: ENCODINGS.plain } }, plain)
    const width = bitWidthOf(values.length - 1)
    parts.push(Uint8Array.of(width), encodeHybrid(indices, width, arena))
  }
  const dictionaryBytes = bytes
  const { slots } = leaf
  const encoding = indices === undefined ? ENCODINGS.plain : ENCODINGS.dictionary
  const details = { field_1: slots, field_2: encoding, field_3: ENCODINGS.hybrid, field_4: ENCODINGS.hybrid }
  addPage(DATA_PAGE, { field_5: details }, concatArrays(parts, arena))
  const nullCount = slots - leaf.values.length
  return { ...boundsOf(values, arena), slots, nullCount, bytes, uncompressedBytes, dictionaryBytes }
}

function columnOf({ batches, picked }: GroupRows, position: number, arena: Arena): Column {
  const parts = batches.map((batch) => batch.columns[position]!)
  return picked === undefined ? concatColumns(parts[0]!.type, parts, arena) : take(parts[0]!, picked, arena)
}

function encodeGroup({ columns, compression }: EncodeOptions, group: GroupRows, kept: Arena): EncodedGroup {
  const pages: Uint8Array[] = []
  const chunks = columns.flatMap(({ name }, position) =>
    withArena((arena) =>
      Array.from(shred(name, columnOf(group, position, arena), arena), (leaf) =>
        withArena((working) => encodeChunk(leaf, compression, pages, kept, working)),
      ),
    ),
  )
  const bytes = concatArrays(pages, shared)
  const rows = group.picked?.length ?? group.batches.reduce((total, batch) => total + batch.length, 0)
  const value = bytesColumn(types.binary, Int32Array.of(0, bytes.length), bytes)
  return { length: 1, columns: [value], tag: { partition: group.partition, rows, chunks } }
}

export const encodeRowGroup: Task<EncodeOptions, GroupRows, EncodedGroup> = {
  name: 'encodeParquetRowGroup',
  run: (options, group) => [withArena((kept) => encodeGroup(options, group, kept))],
}
