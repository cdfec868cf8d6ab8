import { type Engines, type Loaded, randomBelow } from '../engines.js'
import { price, type Question, ROWS, tableSql } from './question.js'

function* joins(x: Loaded, others: Record<string, Loaded>): Generator<Question> {
  const questions = [
    ['q1 small, inner, on integers', 'small', 'id1', 'inner'],
    ['q2 medium, inner, on integers', 'medium', 'id2', 'inner'],
    ['q3 medium, left, on integers', 'medium', 'id2', 'left'],
    ['q4 medium, inner, on strings', 'medium', 'id5', 'inner'],
    ['q5 big, inner, on integers', 'big', 'id3', 'inner'],
  ] as const
  for (const [name, table, on, how] of questions) {
    const { ours, polars } = others[table]!
    yield {
      name: `join: ${name}`,
      sql: `select * from x ${how} join ${table} using (${on})`,
      ours: () => x.ours.join(ours, { on, how }),
      polars: () => x.polars.lazy().join(polars.lazy(), { on, how }),
      check: ['v1', 'v2'],
    }
  }
}

export async function* joinCases(engines: Engines, nulls: boolean) {
  const sizes = [ROWS / 1e6, ROWS / 1e3, ROWS].map((size) => Math.max(size, 10))
  // Each key occurs once, shuffled. The right side's keys are shifted, so that nine in ten match.
  const unique = (size: number, step: number, shift: number) => `(${shift} + i * ${step} % ${size})::integer`
  const columnsOf = (keys: string[], value: string) => ({
    ...Object.fromEntries(keys.map((key, i) => [`id${i + 1}`, key])),
    ...Object.fromEntries(keys.map((key, i) => [`id${i + 4}`, `'id' || ${key}`])),
    [value]: price(20 + keys.length),
  })
  const coarse = (count: number, seed: number) => sizes.slice(0, count).map((size, i) => randomBelow(size, seed + i))
  const left = columnsOf([...coarse(2, 10), unique(ROWS, 7_654_321, 0)], 'v1')
  const x = await engines.load('x', tableSql(ROWS, nulls, left), ['id4'])
  const others: Record<string, Loaded> = {}
  for (const [i, name] of ['small', 'medium', 'big'].entries()) {
    const { v2, ...keys } = columnsOf([...coarse(i, 30), unique(sizes[i]!, 3_456_789, sizes[i]! / 10)], 'v2')
    others[name] = await engines.load(name, tableSql(sizes[i]!, nulls, { v2: v2! }, keys), ['id4'])
  }
  yield* joins(x, others)
}
