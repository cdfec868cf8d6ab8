import { randomUUID } from 'node:crypto'
import type { CompletedPart, S3 } from '@aws-sdk/client-s3'
import { DowndraftError, fail, messageOf, throwIfCancelled } from '../../core/errors.js'
import { type Attempt, locate, type Requests, statusOf } from './s3-requests.js'
import type { Chunks } from './storage.js'

const PART_BYTES = 8 << 20
const PARTS_IN_FLIGHT = 4
/** The slowest upload that is waited for. */
const BYTES_PER_MS = 32
/** S3 can take minutes to join the parts. */
const COMPLETION_MS = 600_000
const MARK = 'downdraft-upload'

/** Parts double in size after each thousand, since S3 takes 10,000. Only the last is not full, and it may be empty. */
async function* partsOf(chunks: Chunks): AsyncGenerator<{ body: Buffer; isLast: boolean }> {
  let held: Uint8Array[] = []
  let room = PART_BYTES
  let count = 0
  for await (let chunk of chunks) {
    while (chunk.length >= room) {
      yield { body: Buffer.concat([...held, chunk.subarray(0, room)]), isLast: false }
      chunk = chunk.subarray(room)
      held = []
      room = PART_BYTES * 2 ** Math.floor(++count / 1000)
    }
    // A copy, since the caller may fill the chunk again.
    held.push(Buffer.from(chunk))
    room -= chunk.length
  }
  yield { body: Buffer.concat(held), isLast: true }
}

/** The writing of one object. It carries a mark, which tells whether a request whose answer was lost took effect. */
export class Upload {
  private readonly mark = randomUUID()
  private readonly object

  constructor(
    private readonly client: S3,
    private readonly requests: Requests,
    private readonly path: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.object = locate(path)
    if (this.object.Key === '') fail('INVALID_ARGUMENT', `${path} is a bucket. Name a file in it.`)
  }

  async write(chunks: Chunks): Promise<number> {
    const { client, object, signal } = this
    const Metadata = { [MARK]: this.mark }
    const parts: Promise<CompletedPart>[] = []
    let UploadId: string | undefined
    let size = 0
    try {
      for await (const { body, isLast } of partsOf(chunks)) {
        size += body.length
        if (isLast && parts.length === 0) {
          await this.send(signal, size / BYTES_PER_MS, (o) => client.putObject({ ...object, Metadata, Body: body }, o))
          return size
        }
        if (body.length === 0) break
        throwIfCancelled(signal)
        // Not cancelled halfway, or there would be an upload whose id is unknown, and which cannot be aborted.
        UploadId ??= (await this.send(undefined, 0, (o) => client.createMultipartUpload({ ...object, Metadata }, o)))
          .UploadId
        await parts.at(-PARTS_IN_FLIGHT)
        const part = this.sendPart(UploadId, parts.length + 1, body)
        // Its failure is met when it is awaited.
        part.catch(() => {})
        parts.push(part)
      }
      await this.complete(UploadId, await Promise.all(parts))
      return size
    } catch (error) {
      if (UploadId === undefined) throw error
      // A part that arrived after the abort would be kept, and paid for.
      await Promise.allSettled(parts)
      await this.send(undefined, 0, (o) => client.abortMultipartUpload({ ...object, UploadId }, o)).catch(() => {})
      throw error
    }
  }

  /** Once the request is sent, a cancellation is not heeded: the caller must learn how it ended. */
  async createIfAbsent(Body: Uint8Array): Promise<boolean> {
    throwIfCancelled(this.signal)
    const input = { ...this.object, Body, IfNoneMatch: '*', Metadata: { [MARK]: this.mark } }
    let inDoubt = false
    let failure: unknown
    try {
      const created = await this.send(undefined, Body.length / BYTES_PER_MS, async (options) => {
        const wasInDoubt = inDoubt
        inDoubt = true
        try {
          await this.client.putObject(input, options)
          return true
        } catch (error) {
          const status = statusOf(error) ?? 0
          if (status >= 400 && status < 500 && !options.abortSignal.aborted) inDoubt = wasInDoubt
          if (status === 412) return false
          throw error
        }
      })
      if (created || !inDoubt) return created
    } catch (error) {
      if (!inDoubt) throw error
      failure = error
    }
    const isOurs = await this.isOurs().catch((error) => {
      failure ??= error
    })
    if (typeof isOurs === 'boolean') return isOurs
    const reason = failure === undefined ? '' : ` ${messageOf(failure)}`
    const message = `It is not known whether ${this.path} was created, so look before writing again.${reason}`
    throw new DowndraftError(message, { code: 'SINK_FAILED', cause: failure })
  }

  private async sendPart(UploadId: string | undefined, PartNumber: number, Body: Buffer): Promise<CompletedPart> {
    const { ETag } = await this.send(this.signal, Body.length / BYTES_PER_MS, (options) =>
      this.client.uploadPart({ ...this.object, UploadId, PartNumber, Body }, options),
    )
    return { ETag, PartNumber }
  }

  private async complete(UploadId: string | undefined, Parts: CompletedPart[]): Promise<void> {
    throwIfCancelled(this.signal)
    try {
      await this.send(undefined, COMPLETION_MS, (options) =>
        this.client.completeMultipartUpload({ ...this.object, UploadId, MultipartUpload: { Parts } }, options),
      )
    } catch (error) {
      if (!(await this.isOurs().catch(() => false))) throw error
    }
  }

  /** `undefined` where there is no object. */
  private isOurs(): Promise<boolean | undefined> {
    return this.send(undefined, 0, (options) =>
      this.client.headObject(this.object, options).then(
        ({ Metadata }) => Metadata?.[MARK] === this.mark,
        (error) => (statusOf(error) === 404 ? undefined : Promise.reject(error)),
      ),
    )
  }

  private send<Result>(signal: AbortSignal | undefined, extraMs: number, attempt: Attempt<Result>): Promise<Result> {
    return this.requests.send({ action: 'write', path: this.path, signal, extraMs }, attempt)
  }
}
