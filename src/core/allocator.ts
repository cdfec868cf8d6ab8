import { getHeapStatistics } from 'node:v8'
import type { ArrayType, Values } from './column.js'

/** Where new arrays come from. Their contents are arbitrary until written. */
export interface Allocator {
  /** Whether its arrays are all taken back soon, which makes it the cheapest place for working space too. */
  readonly temporary?: boolean
  allocate<Array extends Values>(Type: ArrayType<Array>, length: number): Array
  /** Runs a function that writes all of each array that it allocates, so that none needs clearing. */
  uncleared?<Result>(fill: () => Result): Result
}

/** Ordinary memory, private to this thread. */
export const heap: Allocator = { allocate: (Type, length) => new Type(length) }

/** Above the size at which `malloc` reuses memory, so an untouched buffer of this size costs address space only. */
const BALLAST_BYTES = 36 << 20
let unreportedBytes = 0

/**
 * Tells the garbage collector about shared bytes that this thread made or received. V8 does not count shared buffers
 * towards a collection, so each helping of them is matched by an ordinary buffer that is never touched.
 */
export function reportSharedBytes(bytes: number): void {
  unreportedBytes += bytes
  if (unreportedBytes < BALLAST_BYTES) return
  unreportedBytes = 0
  Buffer.allocUnsafeSlow(BALLAST_BYTES)
}

/** V8 starts a full collection once 64 MiB more lies outside its heap than after the last. */
const FULL_BALLAST_BYTES = 72 << 20
const MIN_SPENT_BYTES = 8 << 20
let spentBytes = 0

export function requestFullCollection(): void {
  spentBytes = 0
  Buffer.allocUnsafeSlow(FULL_BALLAST_BYTES)
}

/**
 * Notes rows that a long stream has finished with on this thread. Their buffers are freed only once every thread that
 * saw them has collected, and most have lived long enough to need a full collection. The larger the heap, the more that
 * costs, and the less often it is asked for.
 */
export function reportSpentBytes(bytes: number, slackBytes = MIN_SPENT_BYTES): void {
  spentBytes += bytes
  if (spentBytes < Math.max(slackBytes, MIN_SPENT_BYTES) || spentBytes < getHeapStatistics().used_heap_size / 3) return
  requestFullCollection()
}

const MAX_HELD_BYTES = 128 << 20
let heldBytes = 0
/** Only a full collection clears this. */
let sinceCollection: WeakRef<object> | undefined

/** Notes shared bytes that are likely to stay in use for the rest of a pipeline, so that collecting now would be in vain. */
export function reportHeldBytes(bytes: number): void {
  heldBytes += bytes
}

/** Between pipelines: asks for a full collection if much has been held since the last one. */
export function collectIfDue(): void {
  if (sinceCollection?.deref() === undefined) {
    sinceCollection = new WeakRef({})
    heldBytes = 0
  } else if (heldBytes > MAX_HELD_BYTES && heldBytes > getHeapStatistics().used_heap_size) {
    heldBytes = 0
    requestFullCollection()
  }
}

export function sharedBuffer(bytes: number): SharedArrayBuffer {
  reportSharedBytes(bytes)
  return new SharedArrayBuffer(bytes)
}

/**
 * Memory that worker threads can read in place. Buffers are shared and never transferred: once a thread has detached
 * any buffer, V8 checks for that on every typed-array access, which halves the speed of its loops.
 */
export const shared: Allocator = {
  allocate: (Type, length) => new Type(sharedBuffer(length * Type.BYTES_PER_ELEMENT), 0, length),
}
