// The tables and queries of the scaling suite. Each engine computes the same values by itself, so that neither holds a second copy.
import type { col as Col, LazyFrame } from 'downdraft'

const PRIME = 67_108_859

/** A column's value in a row. Every step is exact in a float64. */
export interface Formula {
  readonly sql: string
  at(row: number): number
}

const scattered = (limit: number, seed: number): Formula => ({
  sql: `((i * 48271 + ${seed}) % ${PRIME}) * ((i * 69621 + ${seed}) % ${PRIME}) % ${PRIME} % ${limit}`,
  at: (row) => ((((row * 48271 + seed) % PRIME) * ((row * 69621 + seed) % PRIME)) % PRIME) % limit,
})

/** Groups and join keys grow in number with the rows. */
export const tablesOf = (rows: number) => ({
  facts: { rows, columns: { key: scattered(rows / 10, 1), amount: scattered(1000, 2), score: scattered(PRIME, 3) } },
  lookup: {
    rows: rows / 10,
    columns: {
      key: { sql: `i * 7919 % ${rows / 10}`, at: (row: number) => (row * 7919) % (rows / 10) },
      weight: scattered(1000, 4),
    },
  },
})

interface Query {
  readonly sql: string
  ours(tables: Record<string, LazyFrame>, col: typeof Col): LazyFrame
  /** The column whose order is part of the answer. */
  readonly orderedBy?: string
}

export const QUERIES: Readonly<Record<string, Query>> = {
  'group-by': {
    sql: 'select key, sum(amount)::bigint as amount, max(score) as score from facts group by key',
    ours: ({ facts }, col) => facts!.groupBy('key').agg(col('amount').sum(), col('score').max()),
  },
  join: {
    sql: 'select key, amount, score, weight from facts join lookup using (key)',
    ours: ({ facts, lookup }) => facts!.join(lookup!, { on: 'key' }),
  },
  sort: { sql: 'select * from facts order by score', ours: ({ facts }) => facts!.sort('score'), orderedBy: 'score' },
}
