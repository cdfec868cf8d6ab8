// Users' functions against the same loops written over typed arrays.
import { col, type DataFrame, lazyFrame, struct, types } from 'downdraft'
import { type Case, seededRandom } from '../harness.js'

const ROWS = 10_000_000
const GROUPS = 100
const WITHIN_HALF_AGAIN = 0.67

const random = seededRandom(11)
const price = Float64Array.from({ length: ROWS }, () => random() * 100)
const size = Int32Array.from({ length: ROWS }, () => Math.floor(random() * 50))
const venue = Int32Array.from({ length: ROWS }, () => Math.floor(random() * GROUPS))
const trades = lazyFrame({ price, size, venue })
const float = { returnType: types.float64 }

const smooth = (mean: number, value: number) => mean * 0.9 + value * 0.1
const spend = (balance: number, cost: number, count: number) => (balance > 1e6 ? 0 : balance + cost * count)
const markUp = (value: number) => value * 1.2 + 1

function foldLoop(values: Float64Array): number {
  let mean = 0
  for (let row = 0; row < values.length; row++) mean = mean * 0.9 + values[row]! * 0.1
  return mean
}

function pairLoop(costs: Float64Array, counts: Int32Array): number {
  let balance = 0
  for (let row = 0; row < costs.length; row++) balance = balance > 1e6 ? 0 : balance + costs[row]! * counts[row]!
  return balance
}

function scanLoop(values: Float64Array): Float64Array {
  const means = new Float64Array(values.length)
  let mean = 0
  for (let row = 0; row < values.length; row++) {
    mean = mean * 0.9 + values[row]! * 0.1
    means[row] = mean
  }
  return means
}

function mapLoop(values: Float64Array): Float64Array {
  const results = new Float64Array(values.length)
  for (let row = 0; row < values.length; row++) results[row] = values[row]! * 1.2 + 1
  return results
}

/** It takes the keys to be the numbers of the groups, which a query has to find out. */
function groupLoop(values: Float64Array, keys: Int32Array): Float64Array {
  const means = new Float64Array(GROUPS)
  for (let row = 0; row < values.length; row++) means[keys[row]!] = means[keys[row]!]! * 0.9 + values[row]! * 0.1
  return means
}

const total = (values: Float64Array) => values.reduce((sum, value) => sum + value, 0)

function versus(name: string, run: () => Promise<DataFrame<object> | number>, loop: () => Float64Array | number): Case {
  const answer = (result: unknown) => {
    if (typeof result === 'number') return result
    if (result instanceof Float64Array) return total(result)
    const frame = result as DataFrame
    return total(frame.toArrow().getChild(frame.columns.at(-1)!)!.toArray())
  }
  const peers = [{ name: 'typed-array loop', target: WITHIN_HALF_AGAIN, run: loop, answer }]
  return { name: `${name}, 10 M rows`, threads: 1, ours: { run, answer }, peers }
}

export default async function* userFunctions(): AsyncIterable<Case> {
  const one = { threads: 1 }
  const [fold, scan] = [col('price').fold(0, smooth, float), col('price').scan(0, smooth, float)]
  const pairs = struct('price', 'size').fold(0, spend, float)
  yield versus(
    'fold',
    () => trades.select(fold).collect(one),
    () => foldLoop(price),
  )
  yield versus(
    'fold of two columns',
    () => trades.select(pairs).collect(one),
    () => pairLoop(price, size),
  )
  yield versus(
    'collectFold',
    () => trades.collectFold('price', 0, smooth, one),
    () => foldLoop(price),
  )
  yield versus(
    'scan',
    () => trades.select(scan).collect(one),
    () => scanLoop(price),
  )
  yield versus(
    'collectScan',
    () => trades.collectScan('price', 0, smooth, { ...float, ...one }),
    () => scanLoop(price),
  )
  yield versus(
    'mapElements',
    () => trades.select(col('price').mapElements(markUp, float)).collect(one),
    () => mapLoop(price),
  )
  yield versus(
    'fold in 100 groups',
    () => trades.groupBy('venue').agg(fold).collect(one),
    () => groupLoop(price, venue),
  )
}
