import type { FileHandle } from 'node:fs/promises'
import type * as Arrow from 'apache-arrow'
import { DowndraftError, messageOf } from '../../core/errors.js'
import { type RangeReader, readingAhead } from '../storage/read-ahead.js'
import type { FileInfo, Storage } from '../storage/storage.js'
import { registerCodecs } from './codecs.js'
import { FILE_MAGIC } from './ipc.js'
import { loadArrow } from './load.js'

export interface IpcFile {
  readonly schema: Arrow.Schema
  /** Can be read once. */
  readonly batches: AsyncIterable<Arrow.RecordBatch>
}

const CONTINUATION = -1

function damaged({ path }: FileInfo, cause: unknown): DowndraftError {
  if (cause instanceof DowndraftError) return cause
  const message = `${path} is truncated or corrupt, or is not Arrow IPC (${messageOf(cause)}). Write it again.`
  return new DowndraftError(message, { code: 'SOURCE_INCOMPLETE', cause })
}

/** Arrow's own reader takes a stream that stops between two messages as whole, so they are framed here. */
async function* messagesOf(read: RangeReader, size: number): AsyncGenerator<Uint8Array> {
  const { Message } = loadArrow()
  let at = 0
  const nextInt32 = async () => {
    if (at + 4 > size) throw new Error('it lacks the end marker')
    at += 4
    return Buffer.from(await read(at - 4, at)).readInt32LE()
  }
  for (;;) {
    const start = at
    const first = await nextInt32()
    const length = first === CONTINUATION ? await nextInt32() : first
    if (length === 0) break
    if (length < 0 || at + length > size) throw new Error('a message runs past its end')
    const message = Message.decode(await read(at, at + length))
    if (message.isSchema() !== (start === 0) || message.bodyLength < 0) throw new Error('a message is out of place')
    at += length + message.bodyLength
    yield await read(start, at)
  }
  if (at < size) throw new Error('there are bytes after the end marker')
}

async function openStream(read: RangeReader, size: number): Promise<IpcFile> {
  const reader = await loadArrow().RecordBatchReader.from(messagesOf(read, size))
  const { schema } = await reader.open()
  if (!schema) throw new Error('it has no schema')
  return { schema, batches: reader }
}

async function openRandomAccess(read: RangeReader, size: number): Promise<IpcFile> {
  if (!FILE_MAGIC.equals(await read(size - FILE_MAGIC.length, size))) throw new Error('it lacks the end marker')
  // As much of a file handle as Arrow uses.
  const handle = {
    fd: -1,
    stat: async () => ({ size }),
    close: async () => {},
    async read(buffer: Uint8Array, offset: number, length: number, position: number) {
      buffer.set(await read(position, position + length), offset)
      return { buffer, bytesRead: length }
    },
  }
  const opened = await loadArrow().RecordBatchReader.from(handle as unknown as FileHandle)
  const reader = (await opened.open()) as Arrow.AsyncRecordBatchFileReader
  async function* batches() {
    for (let index = 0; index < reader.numRecordBatches; index++) {
      const batch = await reader.readRecordBatch(index)
      if (!batch) throw new Error('a batch is not where the footer says')
      yield batch
    }
  }
  return { schema: reader.schema, batches: batches() }
}

/** Opens a file in either of Arrow's IPC formats. */
export async function openIpcFile(storage: Storage, file: FileInfo): Promise<IpcFile> {
  registerCodecs()
  const read = readingAhead(storage, file)
  try {
    const open = FILE_MAGIC.equals(await read(0, FILE_MAGIC.length)) ? openRandomAccess : openStream
    const { schema, batches } = await open(read, file.size)
    async function* explained() {
      try {
        yield* batches
      } catch (error) {
        throw damaged(file, error)
      }
    }
    return { schema, batches: explained() }
  } catch (error) {
    throw damaged(file, error)
  }
}
