import type { CsvColumn } from '../../connectors/csv/columns.js'
import { type HeaderOptions, readHeader } from '../../connectors/csv/header.js'
import { Inference } from '../../connectors/csv/infer.js'
import { piecesOf } from '../../connectors/csv/pieces.js'
import type { Layout, Piece } from '../../connectors/csv/rows.js'
import { FILES_AHEAD, mapAhead } from '../../connectors/storage/concurrent.js'
import type { FileInfo, Storage, StorageOptions } from '../../connectors/storage/storage.js'
import { fail } from '../../core/errors.js'
import type { RunOptions, ScanContext, ScanRequest, Table } from '../../core/source.js'
import { job } from '../../core/task.js'
import { type DataType, isNumeric } from '../../core/types.js'
import { type FoundFiles, findFiles, storageOf } from '../files/find.js'
import { hivePartitions } from '../files/hive.js'
import { gradeFileFilter, pruneFiles } from '../files/prune.js'
import { checkStated } from '../files/stated.js'
import { CHUNK_BYTES, chunksOf } from './chunks.js'
import { type FilePiece, type Origin, parseCsv } from './task.js'

export interface CsvSettings extends HeaderOptions {
  readonly stated: ReadonlyMap<string, DataType>
  readonly encoding: string
  readonly inferSchemaLength: number
  readonly tryParseDates: boolean
  readonly decimalComma: boolean | undefined
  readonly nullValues: readonly string[]
  readonly hivePartitioning: boolean
  readonly storage: StorageOptions | undefined
}

interface OpenFile {
  readonly layout: Layout
  readonly names: readonly string[]
  readonly pieces: AsyncIterable<Piece>
}

/** Gives `undefined` for a file with nothing in it. */
async function open(storage: Storage, file: FileInfo, settings: CsvSettings): Promise<OpenFile | undefined> {
  const chunks = chunksOf(storage, file, settings.encoding)
  const { value: head } = await chunks.next()
  const header = head && readHeader(file.path, head, file.size <= CHUNK_BYTES, settings)
  return header && { ...header, pieces: piecesOf(header.rest, chunks, header.layout) }
}

function checkSameNames(first: OpenFile, other: OpenFile): void {
  for (const [has, lacks] of [
    [first, other],
    [other, first],
  ] as const) {
    const names = new Set(lacks.names)
    const name = has.names.find((name) => !names.has(name))
    if (name === undefined) continue
    fail(
      'TYPE_MISMATCH',
      `"${has.layout.path}" has the column ${JSON.stringify(name)}, but "${lacks.layout.path}" does not. ` +
        `Scan them apart, and concat the frames with { how: 'diagonal' }.`,
    )
  }
}

/** Numbers of a stated type still show which decimal mark the file has. */
const needsLook = (stated: DataType | undefined): boolean => stated === undefined || isNumeric(stated)

/** Reads the first rows, of as many files as that takes. */
async function inspect({ storage, files }: FoundFiles, settings: CsvSettings) {
  const { stated, nullValues, tryParseDates, inferSchemaLength } = settings
  let first: OpenFile | undefined
  let inference: Inference | undefined
  for (const file of files) {
    const opened = await open(storage, file, settings)
    if (opened === undefined) continue
    first ??= opened
    checkSameNames(first, opened)
    inference ??= new Inference(
      first.names.filter((name) => needsLook(stated.get(name))),
      nullValues,
      tryParseDates,
    )
    for await (const piece of opened.pieces) {
      inference.add(piece, opened.layout, opened.names, inferSchemaLength)
      if (inference.rows >= inferSchemaLength) return { first, inference }
    }
  }
  return first && { first, inference: inference! }
}

export async function csvTable(
  source: string | readonly string[],
  settings: CsvSettings,
  run: RunOptions,
): Promise<Table> {
  const { stated, nullValues, unescapeFormulas } = settings
  const found = await findFiles(source, { storage: settings.storage, signal: run.signal })
  const { files, name } = found
  const seen = await inspect(found, settings)
  if (seen === undefined && stated.size === 0) {
    fail(
      'SOURCE_FAILED',
      `"${name}" is empty, so its columns are unknown. State them in "schema" to read it as no rows.`,
    )
  }
  const names = seen?.first.names ?? [...stated.keys()]
  const decimalComma = settings.decimalComma ?? seen?.inference.decimalComma() ?? false
  const partitions = (settings.hivePartitioning ? hivePartitions(files, stated) : []).filter(
    (partition) => !names.includes(partition.name),
  )
  const columns: CsvColumn[] = [
    ...names.map((name) => ({
      name,
      type: stated.get(name) ?? seen!.inference.typeOf(name, decimalComma),
      inferred: !stated.has(name),
    })),
    ...partitions.map(({ name, type }) => ({ name, type, inferred: false })),
  ]
  const byName = new Map(columns.map((column) => [column.name, column]))
  checkStated(stated, columns, name)
  const bytesIn = (some: readonly FileInfo[]) => some.reduce((sum, file) => sum + file.size, 0)
  const rowsIn = (some: readonly FileInfo[]) =>
    Math.ceil((bytesIn(some) * (seen?.inference.rows ?? 0)) / (seen?.inference.bytes || 1))

  async function* pieces(
    kept: readonly number[],
    { fields }: ScanRequest,
    storage: Storage,
  ): AsyncGenerator<FilePiece> {
    const start = async (index: number) => ({ index, file: await open(storage, files[index]!, settings) })
    for await (const { index, file } of mapAhead(kept, start, FILES_AHEAD)) {
      if (file === undefined) continue
      checkSameNames(seen?.first ?? file, file)
      const positions = new Map(file.names.map((name, position) => [name, position]))
      const origins = fields.map(({ name }): Origin => {
        const position = positions.get(name)
        return position === undefined
          ? { constant: partitions.find((other) => other.name === name)!.values[index]! }
          : { position }
      })
      for await (const piece of file.pieces) yield { ...piece, layout: file.layout, origins }
    }
  }

  async function scan(request: ScanRequest, { signal, report }: ScanContext) {
    const kept = pruneFiles(files.length, request.filters, partitions)
    const read = kept.map((index) => files[index]!)
    report?.({ bytes: bytesIn(read), files: { read: read.length, total: files.length } })
    const storage = await storageOf(files[0]!.path, { storage: settings.storage, signal })
    const wanted = request.fields.map((field) => byName.get(field.name)!)
    const options = { columns: wanted, decimalComma, nullValues, unescapeFormulas }
    return job(parseCsv, options, pieces(kept, request, storage), Math.min(rowsIn(read), request.limit ?? Infinity))
  }

  return {
    name,
    columns: columns.map(({ name, type }) => ({ name, type })),
    ordered: true,
    readsFiles: true,
    estimatedRows: rowsIn(files),
    grade: (filter) => gradeFileFilter(filter, partitions, false),
    scan,
  }
}
