// Random queries give the local rows on a worker, or are refused for a stated reason.
import { col, date, lazyFrame } from 'downdraft'
import { executeOn, startWorker } from 'downdraft/cluster'
import { expect } from 'vitest'
import { evaluate, tables } from '../property/check.js'
import { textRows } from '../property/compare.js'
import { randomQuery } from '../property/generate.js'
import { memoryTable } from '../property/memory.js'
import { usable } from '../property/query.js'
import { randomFrom } from '../property/random.js'
import { atEnd, between, newQueue, test } from './support.js'

const SEED = Number(process.env.DOWNDRAFT_SEED ?? 1)
const RUNS = Number(process.env.DOWNDRAFT_RUNS ?? 60)
const VALUE_ERRORS = ['OVERFLOW', 'INVALID_VALUE']
const REFUSALS = /cannot slice this query|is not enough, because|sends no code|cannot send the source "cache/
const oneDay = lazyFrame({ _day: [date('2024-01-01')] }).filter(between('2024-01-01', '2024-01-01', '_day'))
const sortedRows = async (frame) =>
  textRows(await frame.collect())
    .map((row) => JSON.stringify(row))
    .sort()

/** The query as the other side of a join, which any query can be, and sliced by its own dates where it has some. */
async function waysToSlice(query) {
  const frame = evaluate(query.code, { table: memoryTable }).select(usable(query).map(({ name }) => name))
  const ways = [[oneDay.join(frame, { how: 'cross' }), '_day']]
  const [name] = Object.entries(await frame.schema()).find(([, { kind }]) => kind === 'date') ?? []
  if (name === undefined) return ways
  const days = await frame.select(name).dropNulls().unique().sort(name).head(6).collect()
  const some = days.toRows({ temporal: 'string' }).map((row) => date(row[name]))
  return [...ways, [frame.filter(col(name).isIn(some).or(col(name).isNull())), name]]
}

test(`${RUNS} random queries of seed ${SEED}`, async () => {
  const queue = newQueue()
  const worker = await startWorker({ ...queue, threads: 1 })
  atEnd(() => worker.close())
  const excusing = (codes) => (error) => (codes.includes(error.code) ? undefined : Promise.reject(error))
  let compared = 0
  for (let run = 0; run < RUNS; run++) {
    const query = randomQuery(randomFrom(SEED * 1_000_003 + run), tables)
    if (usable(query).length === 0) continue
    for (const [frame, dateColumn] of (await waysToSlice(query).catch(excusing(VALUE_ERRORS))) ?? []) {
      const expected = await sortedRows(frame).catch(excusing(VALUE_ERRORS))
      if (!expected) continue
      const rows = await sortedRows(executeOn(frame, { ...queue, dateColumn, timeUnit: 'monthly' })).catch(
        (error) => error,
      )
      if (VALUE_ERRORS.includes(rows.code) || REFUSALS.test(rows.message)) continue
      expect.soft(rows, `${query.code} by ${dateColumn}`).toEqual(expected)
      compared++
    }
  }
  expect(compared).toBeGreaterThan(RUNS / 2)
})
