const MIX_FACTOR = 0x9e37_79b1 | 0
const FINISH_FACTOR = 0x85eb_ca6b | 0

/** Folds one word into a hash. */
export function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, MIX_FACTOR)
  return product ^ (product >>> 15)
}

/** Spreads a hash over all its bits. */
export function finishHash(hash: number): number {
  const product = Math.imul(hash, FINISH_FACTOR)
  return product ^ (product >>> 13)
}

type Shape = 'i32' | 'i32x4'

const xorOf = (shape: Shape) => (shape === 'i32' ? 'i32.xor' : 'v128.xor')
const constant = (shape: Shape, value: number) => (shape === 'i32' ? `#${value}` : `(i32x4.splat #${value})`)
const scramble = (shape: Shape, value: string, factor: number, shift: number) =>
  `(${xorOf(shape)} (local.tee $hash (${shape}.mul ${value} ${constant(shape, factor)})) (${shape}.shr_u %hash #${shift}))`

/** `mix` as routine text. It needs a local `hash` of that shape. */
export const mixCode = (shape: Shape, hash: string, word: string): string =>
  scramble(shape, `(${xorOf(shape)} ${hash} ${word})`, MIX_FACTOR, 15)

/** Routine text that mixes words and finishes the hash, for one key or four. It needs a local `hash` of that shape. */
export function hashCode(shape: Shape, words: readonly string[]): string {
  const mixed = words.reduce((hash, word) => mixCode(shape, hash, word), constant(shape, 0))
  return scramble(shape, mixed, FINISH_FACTOR, 13)
}
