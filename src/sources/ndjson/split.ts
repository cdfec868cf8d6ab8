import { pipeline, Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import type { FileInfo, Storage } from '../../connectors/storage/storage.js'
import { sharedBuffer } from '../../core/allocator.js'
import { DowndraftError, fail, messageOf } from '../../core/errors.js'
import { mapAhead } from '../files/concurrent.js'
import { type Lines, NEWLINE } from './lines.js'

const MAX_LINE_BYTES = 256 << 20

export interface Pace {
  readonly blockBytes: number
  readonly blocksAhead: number
}

async function* blocksOf(storage: Storage, file: FileInfo, { blockBytes, blocksAhead }: Pace) {
  function* starts() {
    for (let start = 0; start < file.size; start += blockBytes) yield start
  }
  const read = (start: number) => storage.readRange(file, start, Math.min(start + blockBytes, file.size))
  const blocks = mapAhead(starts(), read, blocksAhead)
  if (!file.path.endsWith('.gz')) return yield* blocks
  try {
    const gunzip = createGunzip({ chunkSize: blockBytes })
    // A failure of either stream ends the last with it.
    yield* pipeline(Readable.from(blocks, { highWaterMark: 1 }), gunzip, () => {}) as AsyncIterable<Uint8Array>
  } catch (cause) {
    if (cause instanceof DowndraftError) throw cause
    fail('SOURCE_INCOMPLETE', `${file.path} is truncated or is not gzip (${messageOf(cause)}). Restore it.`, cause)
  }
}

function countLines(bytes: Buffer): number {
  let count = 0
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) count++
  return count
}

/** A file in runs of whole lines. JSON has no line break inside a value, so nothing need be parsed to find them. */
export async function* splitLines(storage: Storage, file: FileInfo, pace: Pace): AsyncGenerator<Lines> {
  let held: Uint8Array[] = []
  let heldBytes = 0
  let firstLine = 1
  const release = (last: Uint8Array): Lines => {
    const bytes = Buffer.from(sharedBuffer(heldBytes + last.length))
    let at = 0
    for (const part of [...held, last]) {
      // Unlike `set`, this copies to shared memory at full speed.
      if (part.length > 0) bytes.fill(part, at, at + part.length)
      at += part.length
    }
    const lines = { path: file.path, bytes, firstLine }
    firstLine += countLines(bytes)
    held = []
    heldBytes = 0
    return lines
  }
  for await (const block of blocksOf(storage, file, pace)) {
    const end = block.lastIndexOf(NEWLINE) + 1
    if (end > 0) yield release(block.subarray(0, end))
    held.push(block.subarray(end))
    heldBytes += block.length - end
    if (heldBytes > MAX_LINE_BYTES) {
      fail('LIMIT_EXCEEDED', `Line ${firstLine} of ${file.path} is over 256 MiB. NDJSON has one object on each line.`)
    }
  }
  if (heldBytes > 0) yield release(new Uint8Array(0))
}
