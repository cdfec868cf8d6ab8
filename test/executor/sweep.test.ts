import { lazyFrame } from 'downdraft'
import { expect, test } from 'vitest'

const FAR = 2n ** 60n
const rowsOf = (length, timeOf) =>
  Array.from({ length }, (_, id) => ({ id, key: id % 11 === 0 ? null : (id * id) % 7, time: timeOf(id) }))

test.each([
  ['in order', (id) => id],
  ['that start again', (id) => id % 700],
  ['in no order', (id) => (id * 7919) % 2000],
  ['with nulls', (id) => (id % 5 === 0 ? null : id)],
])('left rows %s meet the latest of right rows that are in time order', async (_, tick) => {
  // Floats cannot tell neighbours apart this far out.
  for (const base of [0n, FAR]) {
    const left = rowsOf(2000, (id) => (tick(id) === null ? null : base + BigInt(tick(id))))
    const right = rowsOf(900, (id) => base + BigInt(20 + (id >> 4) * 30))
    const expected = left.map(({ key, time }) =>
      key === null || time === null ? null : (right.findLast((row) => row.key === key && row.time <= time)?.id ?? null),
    )
    const joined = lazyFrame(left).drop('id').joinAsof(lazyFrame(right), { on: 'time', by: 'key' }).select('id')
    for (const batchSize of [64, 4096]) expect((await joined.collect({ batchSize })).toColumns().id).toEqual(expected)
  }
})
