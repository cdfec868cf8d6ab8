// The entry of a reader's process. It blocks while its channel is full, which is what bounds a scan's memory.
import { readSync, writeSync } from 'node:fs'
import { createRequire } from 'node:module'
import { type Answer, CHANNEL, decodeMessage, encodeMessage, HEADER_BYTES, type Request } from './messages.js'
import { failureOf, sessionOn } from './session.js'

function receive(size: number): Buffer {
  const bytes = Buffer.alloc(size)
  for (let at = 0; at < size; ) {
    const read = readSync(CHANNEL, bytes, at, size - at, null)
    if (read === 0) process.exit()
    at += read
  }
  return bytes
}

function send(answer: Answer): void {
  const bytes = encodeMessage(answer)
  for (let at = 0; at < bytes.length; ) at += writeSync(CHANNEL, bytes, at)
}

const [driver, path] = process.argv.slice(-2) as [string, string]
const serve = sessionOn(path, () => createRequire(driver)(driver))
for (;;) {
  const request = decodeMessage<Request>(receive(receive(HEADER_BYTES).readUInt32LE()))
  try {
    send({ isLast: true, value: serve(request, (value) => send({ isLast: false, value })) })
  } catch (error) {
    send({ isLast: true, failure: failureOf(error, request.source) })
  }
}
