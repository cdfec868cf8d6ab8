/** What is drawn. Each kind, and each column of a kind, has a stream of its own, so adding one changes no other. */
export const DRAWS = { feature: 1, noise: 2, weight: 3, beta: 4, group: 5, category: 6 } as const

/** The key of an endless list of random numbers, any one of which is computed from its position alone. */
export type Stream = Int32Array

const WORD = 2 ** 32

/** Permutes the 32-bit words so that each bit of the result depends on every bit of the argument. */
function mix(word: number): number {
  const a = Math.imul(word ^ (word >>> 16), 0x7feb352d)
  const b = Math.imul(a ^ (a >>> 15), 0x846ca68b)
  return b ^ (b >>> 16)
}

export function streamOf(seed: number, ...path: number[]): Stream {
  const words = [seed | 0, Math.floor(seed / WORD), ...path]
  return Int32Array.from([1, 2, 3, 4], (lane) => words.reduce((key, word) => mix(mix(key + lane) ^ word), lane))
}

/** Strictly between 0 and 1. */
const unitAt = (position: number, first: number, second: number): number =>
  ((mix((mix(position ^ first) + second + ((position / WORD) | 0)) | 0) >>> 0) + 0.5) / WORD

export function uniforms(stream: Stream, positions: Float64Array): Float64Array {
  const [first, second] = [stream[0]!, stream[1]!]
  const values = new Float64Array(positions.length)
  for (let i = 0; i < values.length; i++) values[i] = unitAt(positions[i]!, first, second)
  return values
}

/** Standard normal values, by the Box-Muller transform. */
export function normals(stream: Stream, positions: Float64Array): Float64Array {
  const values = uniforms(stream, positions)
  const turns = uniforms(stream.subarray(2), positions)
  for (let i = 0; i < values.length; i++) {
    values[i] = Math.sqrt(-2 * Math.log(values[i]!)) * Math.cos(2 * Math.PI * turns[i]!)
  }
  return values
}

/** Whole numbers from 0 to below `count`. */
export function choices(stream: Stream, positions: Float64Array, count: number): Int32Array {
  const units = uniforms(stream, positions)
  const picked = new Int32Array(units.length)
  for (let i = 0; i < picked.length; i++) picked[i] = units[i]! * count
  return picked
}
