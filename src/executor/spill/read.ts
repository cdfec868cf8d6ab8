import { readSync } from 'node:fs'
import { type Allocator, heap, reportSpentBytes } from '../../core/allocator.js'
import { sliceBits } from '../../core/bitmap.js'
import {
  type Batch,
  bitsColumn,
  bytesColumn,
  type Column,
  dictionaryColumn,
  fixedColumn,
  listColumn,
  slotsPerRow,
  structColumn,
  type Values,
} from '../../core/column.js'
import { arrayTypeAt, type Outline, type Place } from '../../core/column-outline.js'
import { concatColumns } from '../../core/concat.js'
import { fail, messageOf } from '../../core/errors.js'
import type { Output } from '../pipeline/operator.js'
import { withArena } from '../scratch.js'
import { throwIfStopped } from '../threads/stop.js'
import type { Budget } from './budget.js'
import type { Spilled } from './file.js'

/** Scratch memory never shrinks, so only this much passes through it. */
const MAX_STAGED_BYTES = 16 << 20

function readArray<Array extends Values>(
  file: number,
  place: Place,
  from: number,
  to: number,
  memory: Allocator,
): Array {
  const array = memory.allocate(arrayTypeAt(place), to - from)
  const position = place.offset + from * array.BYTES_PER_ELEMENT
  try {
    for (let done = 0; done < array.byteLength; ) {
      const read = readSync(file, array, done, array.byteLength - done, position + done)
      if (read === 0) throw new Error('the file ends early')
      done += read
    }
  } catch (cause) {
    fail('SOURCE_FAILED', `Could not read back the rows that were spilled to disk: ${messageOf(cause)}.`, cause)
  }
  // A query that has stopped closes its files without waiting, so by now the descriptor may be another file's.
  throwIfStopped()
  return array as Array
}

function readBits(file: number, place: Place, start: number, end: number, memory: Allocator): Uint8Array {
  return sliceBits(readArray(file, place, start >>> 3, (end + 7) >>> 3, memory), start & 7, end - start)
}

function readColumn(file: number, column: Outline, start: number, end: number, memory: Allocator): Column {
  const { type } = column
  const validity = column.validity && readBits(file, column.validity, start, end, memory)
  switch (column.layout) {
    case 'fixed': {
      const slots = slotsPerRow(type)
      return fixedColumn(type, readArray(file, column.values, start * slots, end * slots, memory), validity)
    }
    case 'bits':
      return bitsColumn(type, end - start, readBits(file, column.bits, start, end, memory), validity)
    case 'dictionary':
      return dictionaryColumn(readArray(file, column.indices, start, end, memory), column.dictionary, validity)
    case 'struct': {
      const children = column.children.map((child) => readColumn(file, child, start, end, memory))
      return structColumn(type, end - start, children, validity)
    }
    default: {
      const offsets = readArray<Int32Array>(file, column.offsets, start, end + 1, memory)
      const [from, to] = [offsets[0]!, offsets[end - start]!]
      for (let i = 0; i < offsets.length; i++) offsets[i]! -= from
      return column.layout === 'bytes'
        ? bytesColumn(type, offsets, readArray(file, column.data, from, to, memory), validity)
        : listColumn(type, offsets, readColumn(file, column.items, from, to, memory), validity)
    }
  }
}

export const bytesIn = (pieces: readonly Spilled[]): number =>
  pieces.reduce((total, { length, rowBytes }) => total + length * rowBytes, 0)

export function sliceSpilled({ file, columns, start, rowBytes }: Spilled, from: number, to: number): Spilled {
  return { file, columns, start: start + from, length: to - from, rowBytes }
}

/** One or more pieces as one batch. */
export function readBatch(pieces: readonly Spilled[]): Batch {
  const staged = bytesIn(pieces) <= MAX_STAGED_BYTES
  const columns = pieces[0]!.columns.map(({ type }, i) => {
    const read = (memory: Allocator) =>
      pieces.map(({ file, columns, start, length }) => readColumn(file, columns[i]!, start, start + length, memory))
    return pieces.length === 1 ? read(heap)[0]! : withArena((arena) => concatColumns(type, read(staged ? arena : heap)))
  })
  return { length: pieces.reduce((rows, { length }) => rows + length, 0), columns }
}

/** Cuts large pieces and bundles small ones, up to about `bytes`. */
export function* bundled(pieces: readonly Spilled[], bytes: number): Generator<Spilled[]> {
  let bundle: Spilled[] = []
  let held = 0
  for (const piece of pieces) {
    const most = Math.ceil(bytes / piece.rowBytes)
    for (let from = 0; from < piece.length; from += most) {
      const part = sliceSpilled(piece, from, Math.min(from + most, piece.length))
      const size = part.length * part.rowBytes
      if (held > 0 && held + size > bytes) {
        yield bundle
        bundle = []
        held = 0
      }
      bundle.push(part)
      held += size
    }
  }
  if (held > 0) yield bundle
}

export type Pace = Pick<Budget, 'splitBytes' | 'slackBytes'>

/** The pieces in batches of about a split, each read only when it is asked for. */
export function* readInTurn(pieces: readonly Spilled[], { splitBytes, slackBytes }: Pace): Generator<Batch> {
  for (const bundle of bundled(pieces, splitBytes)) yield* readSpilled(slackBytes, bundle)
}

/** A split of pieces as one batch, with the tag of the first. */
export function readSpilled(slackBytes: number, pieces: readonly Spilled[]): Output[] {
  reportSpentBytes(bytesIn(pieces), slackBytes)
  const [batch, { tag }] = [readBatch(pieces), pieces[0]!]
  return [tag === undefined ? batch : { ...batch, tag }]
}

/** Spilled rows that are laid out by partition, as a `Chunk` is. */
export type SpilledChunk = Spilled<Int32Array>

/** The chunks of each input of a step, all partitioned alike. */
export type Partitioning = readonly (readonly SpilledChunk[])[]

export interface SpilledPartitions extends Pace {
  readonly partitionings: readonly Partitioning[]
}

/** Some partitions of one partitioning. */
export type SpilledRange = readonly [partitioning: number, from: number, to: number]

export function piecesOf(chunks: readonly SpilledChunk[], from: number, to: number): Spilled[] {
  return chunks
    .map((chunk) => sliceSpilled(chunk, chunk.tag![from]!, chunk.tag![to]!))
    .filter(({ length }) => length > 0)
}

export function readSpilledPartitions(options: SpilledPartitions, [index, from, to]: SpilledRange): Iterable<Batch> {
  return readInTurn(piecesOf(options.partitionings[index]![0]!, from, to), options)
}
