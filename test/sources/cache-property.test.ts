import { col, lazyFrame } from 'downdraft'
import { recordingSource } from 'downdraft/testing'
import { expect, test } from 'vitest'
import { randomFrom } from '../property/random.js'

const VALUES = {
  s: [null, '', 'a', 'b', 'é'],
  n: [null, -1, 0, 1, 2, 5],
  f: [null, Number.NaN, -0, 0, 1.5, Infinity],
  flag: [null, true, false],
}
const NAMES = Object.keys(VALUES)

function predicate(random, depth = 2) {
  if (depth > 0 && random.pick([true, false])) {
    const joined = predicate(random, depth - 1)[random.pick(['and', 'or'])](predicate(random, depth - 1))
    return random.pick([joined, joined, joined.not()])
  }
  const name = random.pick(NAMES)
  const value = () => random.pick(VALUES[name].slice(1))
  const test = random.pick(['eq', 'eq', 'neq', 'lt', 'gte', 'isIn', 'isNull', 'isNotNull'])
  if (test.endsWith('Null')) return col(name)[test]()
  return col(name)[test](test === 'isIn' ? [value(), value()] : value())
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])('queries on one cache equal plain evaluation, seed %i', async (seed) => {
  const random = randomFrom(seed)
  const id = Array.from({ length: 80 }, (_, i) => (i * 37) % 80)
  const drawn = NAMES.map((name) => [name, id.map(() => random.pick(VALUES[name]))])
  const plain = lazyFrame({ id, ...Object.fromEntries(drawn), a: id.map((n) => n * 3), b: id.map((n) => `b${n}`) })
  const source = recordingSource(plain)
  const partitionCols = [...NAMES, ...NAMES].slice(seed % 4).slice(0, (seed % 3) + 1)
  const store = new Map()
  const cached = source.frame.cache({ orderBy: 'id', partitionCols, store, key: 'k' })

  for (let step = 0; step < 15; step++) {
    const filter = predicate(random)
    const names = [...new Set([0, 1].map(() => random.pick(['id', 'a', 'b', ...NAMES])))]
    const answer = async (frame) => (await frame.filter(filter).select(names).collect()).toColumns()
    const expected = await answer(plain.sort('id'))
    expect(await answer(cached), `${filter}`).toEqual(expected)
    source.reset()
    expect(await answer(cached), `${filter}`).toEqual(expected)
    expect(source.reads).toEqual([])
    if (seed > 4 && store.size > 0) store.delete(random.pick([...store.keys()]))
  }
})
