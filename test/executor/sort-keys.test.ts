import fc from 'fast-check'
import { expect, test } from 'vitest'
import { dictionaryColumn, newDictionary } from '../../src/core/column.js'
import { columnFromScalars, validityOf } from '../../src/core/column-scalars.js'
import { compareScalars } from '../../src/core/scalar.js'
import { take } from '../../src/core/take.js'
import { integerRange, types } from '../../src/core/types.js'
import { withArena } from '../../src/executor/scratch.js'
import { sortRows, sortWithTies } from '../../src/executor/sort/order.js'
import { splitIntoRanges } from '../../src/executor/sort/ranges.js'

const integers = (type) => {
  const [min, max] = integerRange(type)
  return fc.oneof(fc.bigInt({ min, max }), fc.bigInt({ min: min < 0n ? -9n : 0n, max: 9n }), fc.constantFrom(min, max))
}
const oddFloats = fc.constantFrom(0, -0, Number.NaN, -Number.NaN, Infinity, -Infinity)
const text = fc
  .tuple(fc.constantFrom('', 'a long shared prefix'), fc.string({ unit: fc.constantFrom(...'\0aAbé\uffff😀') }))
  .map((parts) => parts.join(''))
const orNull = (values) => fc.option(values, { freq: 6 })
const integerTypes = ['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64', 'date']
  .map((kind) => types[kind])
  .concat(types.decimal(18, 2), types.decimal(38, 2))

const kinds = [
  ...integerTypes.map((type) => ({ type, values: integers(type) })),
  { type: types.float64, values: fc.oneof(fc.double(), fc.double({ min: 1, max: 1.000001 }), oddFloats) },
  { type: types.float32, values: fc.oneof(fc.float(), oddFloats) },
  { type: types.boolean, values: fc.boolean() },
  { type: types.null, values: fc.constant(null) },
  { type: types.string, values: text },
  { type: types.string, values: text, dictionary: true },
  { type: types.binary, values: fc.uint8Array() },
  { type: types.list(types.string), values: fc.array(orNull(fc.constantFrom('', 'a', 'b')), { maxLength: 4 }) },
  { type: types.struct({ a: types.boolean, b: types.string }), values: fc.tuple(orNull(fc.boolean()), orNull(text)) },
]

/** Keys whose rows are drawn from a pool of values, so that they tie. */
const tables = fc.integer({ min: 0, max: 400 }).chain((length) =>
  fc.array(
    fc.constantFrom(...kinds).chain(({ type, values, dictionary }) =>
      fc
        .record({
          pool: fc.array(fc.oneof(values, orNull(values)), { minLength: 1, maxLength: 80, size: 'max' }),
          picks: fc.array(fc.nat(), { minLength: length, maxLength: length }),
          descending: fc.boolean(),
          nullsLast: fc.boolean(),
        })
        .map(({ pool, picks, ...direction }) => {
          const indices = Int32Array.from(picks, (pick) => pick % pool.length)
          const scalars = Array.from(indices, (index) => pool[index])
          const entries = () => columnFromScalars(pool.map(String), type)
          const column = dictionary
            ? dictionaryColumn(indices, newDictionary(entries(), false), validityOf(scalars))
            : columnFromScalars(scalars, type)
          return { ...direction, scalars, column }
        }),
    ),
    { minLength: 1, maxLength: 3 },
  ),
)

const comparing = (keys) => (a, b) => {
  for (const { scalars, descending, nullsLast } of keys) {
    const reverse = scalars[a] === null || scalars[b] === null ? nullsLast : descending
    const order = compareScalars(scalars[a], scalars[b])
    if (order !== 0) return reverse ? -order : order
  }
  return 0
}
const rowsOf = (keys) => keys[0].scalars.map((_, row) => row)

test('rows come in the order of a stable comparison sort', () => {
  fc.assert(
    fc.property(tables, fc.nat(600), (keys, limit) => {
      const expected = rowsOf(keys).sort(comparing(keys))
      expect([...sortRows(keys, expected.length, limit)]).toEqual(expected.slice(0, limit))
    }),
    { seed: 1, numRuns: 400 },
  )
})

test('sorting each key range alone sorts the whole', () => {
  fc.assert(
    fc.property(tables, fc.nat(12), (keys, wanted) => {
      const rows = rowsOf(keys)
      const splitters = rows.slice(0, wanted).sort(comparing(keys))
      const ranges = Array.from({ length: splitters.length + 1 }, () => [])
      for (let start = 0; start < rows.length; start += 100) {
        const picked = Int32Array.from([...splitters, ...rows.slice(start, start + 100)])
        const chunk = keys.map((key) => ({ ...key, column: take(key.column, picked) }))
        const dealt = splitIntoRanges(chunk, picked.length, splitters.length, start / rows.length)
        for (const [i, range] of ranges.entries()) {
          range.push(...dealt.rows.slice(dealt.starts[i], dealt.starts[i + 1]).map((row) => row + start))
        }
      }
      expect(ranges.flatMap((range) => range.sort(comparing(keys)))).toEqual(rows.sort(comparing(keys)))
    }),
    { seed: 2, numRuns: 400 },
  )
})

/** Enough copies of the rows for the keys to be packed into a prefix. */
const repeated = (keys) => {
  const picked = Int32Array.from({ length: keys[0].scalars.length && 1200 }, (_, i) => (i * 7) % keys[0].scalars.length)
  return keys.map((key) => ({
    ...key,
    column: take(key.column, picked),
    scalars: Array.from(picked, (i) => key.scalars[i]),
  }))
}

test('many rows in scratch memory sort alike, with their ties marked', () => {
  fc.assert(
    fc.property(tables.map(repeated), (keys) => {
      const compare = comparing(keys)
      const expected = rowsOf(keys).sort(compare)
      withArena((arena) => {
        const { rows, tied } = sortWithTies(keys, expected.length, arena)
        expect(rows.join()).toBe(expected.join())
        expect(tied.join()).toBe(expected.map((row, i) => +(i > 0 && compare(expected[i - 1], row) === 0)).join())
      })
    }),
    { seed: 3, numRuns: 300 },
  )
})

test('a prefix deals rows into the same ranges as the whole keys do', () => {
  fc.assert(
    fc.property(tables.map(repeated), fc.nat(20), fc.nat(9), (keys, wanted, tenths) => {
      const rows = rowsOf(keys)
      const splitters = rows.slice(0, wanted).sort(comparing(keys))
      const picked = Int32Array.from([...splitters, ...rows])
      const chunk = keys.map((key) => ({ ...key, column: take(key.column, picked) }))
      const deal = (memory) => {
        const { starts, rows } = splitIntoRanges(chunk, picked.length, splitters.length, tenths / 10, memory)
        const ranges = [...starts.keys()].slice(1).map((i) => [...rows.subarray(starts[i - 1], starts[i])])
        return ranges.map((range) => range.sort(comparing(keys)).join())
      }
      expect(withArena(deal)).toEqual(deal(undefined))
    }),
    { seed: 4, numRuns: 200 },
  )
})

test('a constant key spreads over all ranges', () => {
  const key = { column: columnFromScalars(Array(13).fill('same'), types.string), descending: false, nullsLast: false }
  const starts = [0, 0.25, 0.5, 0.75].map((progress) => [...splitIntoRanges([key], 13, 3, progress).starts])
  expect(starts).toEqual([
    [0, 10, 10, 10, 10],
    [0, 0, 10, 10, 10],
    [0, 0, 0, 10, 10],
    [0, 0, 0, 0, 10],
  ])
})
