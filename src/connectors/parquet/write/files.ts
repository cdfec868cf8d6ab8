import type { Batch } from '../../../core/column.js'
import { fail } from '../../../core/errors.js'
import type { Scalar } from '../../../core/scalar.js'
import { formatType, isNested, type NamedType } from '../../../core/types.js'
import type { Storage } from '../../storage/storage.js'
import { encodeGroups, formatOf } from './file.js'
import { FileLayout, MAGIC } from './file-layout.js'
import type { FilesOptions, WrittenFile } from './options.js'
import { Partitioner } from './partitioner.js'
import { DEFAULT_GROUP_ROWS, wholeGroups } from './row-groups.js'

const DEFAULT_FILE_BYTES = 128 << 20
/** Files grow in memory, so that none is open for long. Past this much, the largest are ended early. */
const MAX_HELD_BYTES = 256 << 20
/** About what the footer's entry for one column of one row group takes in memory. */
const CHUNK_OVERHEAD_BYTES = 600
const MAX_WRITES = 16

interface GrowingFile {
  readonly partition: readonly Scalar[]
  readonly layout: FileLayout
  readonly content: Uint8Array[]
  heldBytes: number
}

/** Stores finished files, several at a time. */
class Uploads {
  readonly files: WrittenFile[] = []
  readonly #paths: string[] = []
  readonly #running: { readonly done: Promise<unknown>; readonly bytes: number }[] = []
  #runningBytes = 0

  constructor(
    private readonly storage: Storage,
    private readonly options: FilesOptions,
  ) {}

  async start({ partition, layout, content, heldBytes }: GrowingFile): Promise<void> {
    while (this.#running.length >= MAX_WRITES || this.#runningBytes >= DEFAULT_FILE_BYTES) await this.#awaitOldest()
    const path = this.options.pathOf(partition, this.#paths.length)
    const footer = layout.footer()
    this.#paths.push(path)
    this.files.push({
      path,
      size: layout.size + footer.length,
      rows: layout.rows,
      partition,
      columns: layout.summaries,
    })
    const done = this.storage.write(path, [MAGIC, ...content, footer])
    // Its failure is reported when its turn comes.
    done.catch(() => {})
    this.#running.push({ done, bytes: heldBytes })
    this.#runningBytes += heldBytes
  }

  async finish(): Promise<void> {
    while (this.#running.length > 0) await this.#awaitOldest()
  }

  async undo(): Promise<void> {
    await Promise.allSettled(this.#running.map(({ done }) => done))
    await this.storage.remove(this.#paths)
  }

  async #awaitOldest(): Promise<void> {
    const { done, bytes } = this.#running.shift()!
    this.#runningBytes -= bytes
    await done
  }
}

function positionOfKey(columns: readonly NamedType[], name: string): number {
  const position = columns.findIndex((column) => column.name === name)
  if (position < 0) {
    const names = columns.map((column) => `"${column.name}"`).join(', ')
    fail('COLUMN_NOT_FOUND', `There is no column "${name}" to partition by. The columns are ${names}.`)
  }
  const { type } = columns[position]!
  if (isNested(type)) fail('TYPE_MISMATCH', `Cannot partition by "${name}", a ${formatType(type)}. Use a flat column.`)
  return position
}

/** Writes rows to as many files as their partitions and size need, and none for no rows. A failure removes them all. */
export async function writeParquetFiles(
  storage: Storage,
  columns: readonly NamedType[],
  batches: AsyncIterable<Batch>,
  options: FilesOptions,
): Promise<WrittenFile[]> {
  const { partitionBy = [], rowGroupSize = DEFAULT_GROUP_ROWS, targetFileBytes = DEFAULT_FILE_BYTES } = options
  const keys = partitionBy.map((name) => positionOfKey(columns, name))
  const written = [...columns.keys()].filter((position) => !keys.includes(position))
  const format = formatOf(
    written.map((position) => columns[position]!),
    { ...options, fieldIds: written.map((position) => options.fieldIds?.[position]) },
    options.notesPartitions ? keys.map((position) => columns[position]!) : [],
  )
  const partitioner = new Partitioner(keys, written)
  const groups =
    keys.length > 0 ? partitioner.groups(batches, rowGroupSize, options) : wholeGroups(batches, rowGroupSize)
  const uploads = new Uploads(storage, options)
  const growing = new Map<number, GrowingFile>()
  let heldBytes = 0

  async function end(number: number): Promise<void> {
    const file = growing.get(number)!
    growing.delete(number)
    heldBytes -= file.heldBytes
    await uploads.start(file)
  }

  async function endLargest(): Promise<void> {
    for (const [number] of [...growing].sort(([, a], [, b]) => b.heldBytes - a.heldBytes)) {
      if (heldBytes > MAX_HELD_BYTES * 0.75) await end(number)
    }
  }

  try {
    for await (const group of encodeGroups(groups, format, options)) {
      const { partition: number, chunks } = group.tag
      const partition = partitioner.partitions[number] ?? []
      const file = growing.get(number) ?? { partition, layout: new FileLayout(format), content: [], heldBytes: 0 }
      growing.set(number, file)
      const bytes = file.layout.add(group)
      const held = bytes.length + chunks.length * CHUNK_OVERHEAD_BYTES
      file.content.push(bytes)
      file.heldBytes += held
      heldBytes += held
      if (file.layout.size >= targetFileBytes) await end(number)
      if (heldBytes > MAX_HELD_BYTES) await endLargest()
    }
    for (const number of growing.keys()) await end(number)
    await uploads.finish()
    return uploads.files
  } catch (error) {
    // The first failure says more than one in cleaning up would.
    await uploads.undo().catch(() => {})
    throw error
  }
}
