import type { Allocator } from '../core/allocator.js'
import type { ArrayType, Values } from '../core/column.js'
import { fail } from '../core/errors.js'

const PAGE_BYTES = 1 << 16
const MAX_PAGES = 1 << 15
const MIN_BLOCK_BYTES = 1 << 18
const STAGGER_BYTES = 832
/** Kernels may read and write this far past the end of any scratch array, so their loops need no scalar tail. */
export const SCRATCH_PADDING = 128

/**
 * This thread's WebAssembly memory, which every kernel imports. No other thread sees it: it is declared shared only
 * because growing then leaves existing views attached. Addresses stay below 2^31, and the first page is unused.
 */
export const scratchMemory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: true })

let buffer: ArrayBufferLike = scratchMemory.buffer
let wholeMemory = Buffer.from(buffer)
const scratchBuffers = new WeakSet<ArrayBufferLike>([buffer])
const freeBlocks = new Map<number, number[]>()

export const isScratch = (array: Values): boolean => scratchBuffers.has(array.buffer)

export function scratchView<Array extends Values>(Type: ArrayType<Array>, address: number, length: number): Array {
  return new Type(buffer, address, length)
}

function takeBlock(bytes: number): number {
  const reused = freeBlocks.get(bytes)?.pop()
  if (reused !== undefined) return reused
  if (buffer.byteLength + bytes > MAX_PAGES * PAGE_BYTES) {
    fail('LIMIT_EXCEEDED', 'One step of the query needs more than 2 GiB of working memory on a thread.')
  }
  const address = scratchMemory.grow(bytes / PAGE_BYTES) * PAGE_BYTES
  buffer = scratchMemory.buffer
  wholeMemory = Buffer.from(buffer)
  scratchBuffers.add(buffer)
  return address
}

/** Unlike `set`, which copies to shared memory a word or even a byte at a time, this is a plain memcpy. */
function copyTo(address: number, { buffer, byteOffset, byteLength }: Values): void {
  if (byteLength > 0) wholeMemory.fill(new Uint8Array(buffer, byteOffset, byteLength), address, address + byteLength)
}

/** Hands out scratch memory, aligned to 16 bytes, and takes it all back at once. */
export class Arena implements Allocator {
  readonly temporary = true
  #blocks: { address: number; bytes: number }[] = []
  #next = 0
  #end = 0

  /** How much memory this arena holds. */
  get bytes(): number {
    return this.#blocks.reduce((total, block) => total + block.bytes, 0)
  }

  /** The address of `bytes` bytes. */
  reserve(bytes: number): number {
    const padded = Math.ceil(bytes / 16) * 16 + SCRATCH_PADDING
    if (this.#next + padded > this.#end) {
      const size = Math.max(MIN_BLOCK_BYTES, 2 ** Math.ceil(Math.log2(padded)))
      const address = takeBlock(size)
      this.#blocks.push({ address, bytes: size })
      // Arrays that all start at a page would compete for the same lines of the cache.
      this.#next = address + Math.min(((address / MIN_BLOCK_BYTES) & 15) * STAGGER_BYTES, size - padded)
      this.#end = address + size
    }
    this.#next += padded
    return this.#next - padded
  }

  allocate<Array extends Values>(Type: ArrayType<Array>, length: number): Array {
    return scratchView(Type, this.reserve(length * Type.BYTES_PER_ELEMENT), length)
  }

  /** Where a kernel can read this array. It is copied in unless it is in scratch memory already. */
  addressOf(array: Values): number {
    if (isScratch(array)) return array.byteOffset
    const address = this.reserve(array.byteLength)
    copyTo(address, array)
    return address
  }

  /** `target.set(source)` for a target in scratch memory. */
  copyInto<Array extends Values>(target: Array, source: Array): void {
    copyTo(target.byteOffset, source)
  }

  /** Everything handed out so far becomes invalid. The arena can be used again. */
  release(): void {
    for (let block = this.#blocks.pop(); block !== undefined; block = this.#blocks.pop()) {
      const free = freeBlocks.get(block.bytes)
      if (free === undefined) freeBlocks.set(block.bytes, [block.address])
      else free.push(block.address)
    }
    this.#next = 0
    this.#end = 0
  }
}

/**
 * For inputs that are copied in for one call of a kernel. Each user releases it first, so the same cached memory
 * serves them all.
 */
export const staging = new Arena()

/** Runs a function with scratch memory that lasts until it returns. */
export function withArena<Result>(use: (arena: Arena) => Result): Result {
  const arena = new Arena()
  try {
    return use(arena)
  } finally {
    arena.release()
  }
}
