import { mapAhead } from '../../connectors/storage/concurrent.js'
import type { FileInfo, Storage } from '../../connectors/storage/storage.js'
import { shared } from '../../core/allocator.js'
import { fail, messageOf } from '../../core/errors.js'

export const CHUNK_BYTES = 1 << 20
const LOCAL_READ_BYTES = 4 << 20
const REMOTE_READ_BYTES = 8 << 20
const READS_AHEAD = 4

function share(bytes: Uint8Array): Uint8Array {
  const copy = shared.allocate(Uint8Array, bytes.length)
  copy.set(bytes)
  return copy
}

/** The first chunk is read alone, so that a look at the first rows costs one small read. */
async function* readChunks(storage: Storage, file: FileInfo): AsyncGenerator<Uint8Array> {
  const read = (start: number, size: number) => storage.readRange(file, start, Math.min(start + size, file.size))
  if (file.size > 0) yield await read(0, CHUNK_BYTES)
  const step = storage.isLocal ? LOCAL_READ_BYTES : REMOTE_READ_BYTES
  const starts = Array.from({ length: Math.ceil((file.size - CHUNK_BYTES) / step) }, (_, i) => CHUNK_BYTES + i * step)
  for await (const bytes of mapAhead(starts, (start) => read(start, step), READS_AHEAD)) {
    for (let from = 0; from < bytes.length; from += CHUNK_BYTES) yield bytes.subarray(from, from + CHUNK_BYTES)
  }
}

/** A file as UTF-8, in shared memory. */
export async function* chunksOf(
  storage: Storage,
  file: FileInfo,
  encoding: string,
): AsyncGenerator<Uint8Array, undefined> {
  const decoder = new TextDecoder(encoding, { fatal: true })
  if (decoder.encoding === 'utf-8') return void (yield* readChunks(storage, file))
  let left = file.size
  for await (const chunk of readChunks(storage, file)) {
    left -= chunk.length
    let text: string
    try {
      text = decoder.decode(chunk, { stream: true }) + (left === 0 ? decoder.decode() : '')
    } catch (cause) {
      fail('INVALID_VALUE', `Cannot read "${file.path}" as ${encoding}: ${messageOf(cause)}. Check "encoding".`, cause)
    }
    yield share(Buffer.from(text))
  }
}
