import { type Allocator, heap } from './allocator.js'
import { copyBytes } from './copy-bytes.js'

export const bitmapBytes = (length: number): number => (length + 7) >>> 3

export function getBit(bits: Uint8Array, index: number): number {
  return (bits[index >>> 3]! >>> (index & 7)) & 1
}

export function setBit(bits: Uint8Array, index: number): void {
  bits[index >>> 3]! |= 1 << (index & 7)
}

export function clearBit(bits: Uint8Array, index: number): void {
  bits[index >>> 3]! &= ~(1 << (index & 7))
}

export function isValid(validity: Uint8Array | undefined, row: number): boolean {
  return validity === undefined || getBit(validity, row) === 1
}

export function newBitmap(length: number, set: boolean, memory: Allocator = heap): Uint8Array {
  return memory.allocate(Uint8Array, bitmapBytes(length)).fill(set ? 0xff : 0)
}

const BITS_IN_BYTE = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll('0', '').length)

export function countBits(bits: Uint8Array, length: number): number {
  const whole = length >>> 3
  let count = length & 7 ? BITS_IN_BYTE[bits[whole]! & ((1 << (length & 7)) - 1)]! : 0
  for (let i = 0; i < whole; i++) count += BITS_IN_BYTE[bits[i]!]!
  return count
}

export function allSet(bits: Uint8Array, length: number): boolean {
  const whole = length >>> 3
  for (let i = 0; i < whole; i++) if (bits[i] !== 0xff) return false
  return (length & 7) === 0 || (~bits[whole]! & ((1 << (length & 7)) - 1)) === 0
}

/** The validity of rows that are valid in both. */
export function bothValid(
  a: Uint8Array | undefined,
  b: Uint8Array | undefined,
  length: number,
  memory: Allocator = heap,
): Uint8Array | undefined {
  if (a === undefined || b === undefined || a === b) return a ?? b
  const both = memory.allocate(Uint8Array, bitmapBytes(length))
  for (let i = 0; i < both.length; i++) both[i] = a[i]! & b[i]!
  return both
}

/** Copies `length` bits. An absent source stands for all ones. */
export function copyBits(
  source: Uint8Array | undefined,
  from: number,
  target: Uint8Array,
  to: number,
  length: number,
): void {
  const copyOne = (i: number) => (isValid(source, from + i) ? setBit(target, to + i) : clearBit(target, to + i))
  let done = 0
  while (done < length && (to + done) & 7) copyOne(done++)

  const bytes = (length - done) >>> 3
  const read = (from + done) >>> 3
  const write = (to + done) >>> 3
  const shift = (from + done) & 7
  if (source === undefined) target.fill(0xff, write, write + bytes)
  else if (shift === 0) copyBytes(source.subarray(read, read + bytes), target, write)
  else for (let i = 0; i < bytes; i++) target[write + i] = (source[read + i]! | (source[read + i + 1]! << 8)) >>> shift

  for (done += bytes * 8; done < length; done++) copyOne(done)
}

export function sliceBits(bits: Uint8Array, start: number, length: number): Uint8Array {
  if ((start & 7) === 0) return bits.subarray(start >>> 3, (start >>> 3) + bitmapBytes(length))
  const shifted = new Uint8Array(bitmapBytes(length))
  copyBits(bits, start, shifted, 0, length)
  return shifted
}
