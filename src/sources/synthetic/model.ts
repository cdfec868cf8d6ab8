import { fixedColumn } from '../../core/column.js'
import { types } from '../../core/types.js'
import { DRAWS, normals, streamOf, uniforms } from './random.js'
import type { GeneratedColumn } from './table.js'

/** A linear model: each response is the features times their coefficients, plus noise. */
export interface Model {
  readonly seed: number
  readonly features: number
  readonly responses: number
  /** By feature, then by response. Without them they are drawn, for each group apart. */
  readonly betas: readonly (readonly number[])[] | undefined
  readonly noise: { readonly mean: number; readonly deviation: number }
  readonly weights: { readonly low: number; readonly high: number } | undefined
  readonly groups?: { readonly count: number; of(rows: Float64Array): Int32Array } | undefined
}

/** The features, the responses and the weight. */
export function modelColumns(model: Model): GeneratedColumn[] {
  const { seed, weights } = model
  const numbered = (prefix: string, count: number, make: (index: number, rows: Float64Array) => Float64Array) =>
    Array.from({ length: count }, (_, i) => floats(`${prefix}${i}`, (rows) => make(i, rows)))
  // The responses of a batch read the same features.
  const drawn = new WeakMap<Float64Array, Float64Array[]>()
  function feature(index: number, rows: Float64Array): Float64Array {
    const known = drawn.get(rows) ?? drawn.set(rows, []).get(rows)!
    known[index] ??= normals(streamOf(seed, DRAWS.feature, index), rows)
    return known[index]
  }
  function response(index: number, rows: Float64Array): Float64Array {
    const values = noiseOf(model, index, rows)
    const groups = model.groups?.of(rows) ?? new Int32Array(rows.length)
    for (let i = 0; i < model.features; i++) addTerm(values, feature(i, rows), betasOf(model, i, index), groups)
    return values
  }
  return [
    ...numbered('x', model.features, feature),
    ...numbered('y', model.responses, response),
    ...(weights ? [floats('weight', (rows) => weightsOf(seed, weights, rows))] : []),
  ]
}

const floats = (name: string, make: (rows: Float64Array) => Float64Array): GeneratedColumn => ({
  name,
  type: types.float64,
  make: (rows) => fixedColumn(types.float64, make(rows)),
})

function weightsOf(seed: number, { low, high }: NonNullable<Model['weights']>, rows: Float64Array): Float64Array {
  const values = uniforms(streamOf(seed, DRAWS.weight), rows)
  for (let i = 0; i < values.length; i++) values[i] = low + (high - low) * values[i]!
  return values
}

function noiseOf({ seed, noise, weights }: Model, response: number, rows: Float64Array): Float64Array {
  const values = normals(streamOf(seed, DRAWS.noise, response), rows)
  const weight = weights ? weightsOf(seed, weights, rows) : new Float64Array(rows.length).fill(1)
  for (let i = 0; i < values.length; i++)
    values[i] = noise.mean + (noise.deviation * values[i]!) / Math.sqrt(weight[i]!)
  return values
}

/** One coefficient for each group. */
function betasOf({ seed, betas, groups }: Model, feature: number, response: number): Float64Array {
  const positions = Float64Array.from({ length: groups?.count ?? 1 }, (_, group) => group)
  if (betas) return positions.fill(betas[feature]![response]!)
  return normals(streamOf(seed, DRAWS.beta, feature, response), positions)
}

function addTerm(sums: Float64Array, feature: Float64Array, betas: Float64Array, groups: Int32Array): void {
  for (let i = 0; i < sums.length; i++) sums[i] = sums[i]! + feature[i]! * betas[groups[i]!]!
}
