// The ten group-by questions of the h2o db-benchmark.
import { col, corr, len } from 'downdraft'
import pl from 'nodejs-polars'
import { type Engines, type Loaded, randomBelow } from '../engines.js'
import { label, price, type Question, ROWS, tableSql } from './question.js'

function* groupings({ ours, polars }: Loaded): Generator<Question> {
  const plain = (name: string, keys: string[], aggregates: [column: string, fn: 'sum' | 'mean'][]): Question => ({
    name: `group by: ${name}`,
    sql: `select ${keys}, ${aggregates.map(([column, fn]) => `${fn}(${column}) as ${column}`)} from g group by all`,
    ours: () => ours.groupBy(...keys).agg(...aggregates.map(([column, fn]) => col(column)[fn]())),
    polars: () =>
      polars
        .lazy()
        .groupBy(keys)
        .agg(...aggregates.map(([column, fn]) => pl.col(column)[fn]())),
    check: aggregates.map(([column]) => column),
  })
  const all = (fn: 'sum' | 'mean') => ['v1', 'v2', 'v3'].map((column): [string, typeof fn] => [column, fn])
  yield plain('q1 sum by id1', ['id1'], [['v1', 'sum']])
  yield plain('q2 sum by id1, id2', ['id1', 'id2'], [['v1', 'sum']])
  yield plain('q3 sum and mean by id3', ['id3'], [all('sum')[0]!, all('mean')[2]!])
  yield plain('q4 means by id4', ['id4'], all('mean'))
  yield plain('q5 sums by id6', ['id6'], all('sum'))
  yield {
    name: 'group by: q6 median and deviation by id4, id5',
    sql: 'select id4, id5, median(v3) as middle, stddev(v3) as spread from g group by all',
    ours: () => ours.groupBy('id4', 'id5').agg(col('v3').median().alias('middle'), col('v3').std().alias('spread')),
    polars: () =>
      polars
        .lazy()
        .groupBy(['id4', 'id5'])
        .agg(pl.col('v3').median().alias('middle'), pl.col('v3').std().alias('spread')),
    check: ['middle', 'spread'],
  }
  yield {
    name: 'group by: q7 max less min by id3',
    sql: 'select id3, max(v1) - min(v2) as v1 from g group by all',
    ours: () => ours.groupBy('id3').agg(col('v1').max().sub(col('v2').min())),
    polars: () =>
      polars
        .lazy()
        .groupBy('id3')
        .agg(pl.col('v1').max().sub(pl.col('v2').min())),
    check: ['v1'],
  }
  yield {
    name: 'group by: q8 largest two by id6',
    sql: 'select id6, unnest(max(v3, 2)) as v3 from g where v3 is not null group by id6',
    ours: () => ours.filter(col('v3').isNotNull()).groupBy('id6').agg(col('v3').topK(2)).explode('v3'),
    polars: () =>
      polars.lazy().filter(pl.col('v3').isNotNull()).groupBy('id6').agg(pl.col('v3').sort(true).head(2)).explode('v3'),
    check: ['v3'],
  }
  yield {
    name: 'group by: q9 squared correlation by id2, id4',
    sql: 'select id2, id4, pow(corr(v1, v2), 2) as r2 from g group by all',
    ours: () => ours.groupBy('id2', 'id4').agg(corr('v1', 'v2').pow(2).alias('r2')),
    polars: () => polars.lazy().groupBy(['id2', 'id4']).agg(pl.pearsonCorr('v1', 'v2').pow(2).alias('r2')),
    check: ['r2'],
  }
  const ids = ['id1', 'id2', 'id3', 'id4', 'id5', 'id6']
  yield {
    name: 'group by: q10 sum and count by six keys',
    sql: `select ${ids}, sum(v3) as v3, count(*) as n from g group by all`,
    ours: () => ours.groupBy(...ids).agg(col('v3').sum(), len().alias('n')),
    polars: () => polars.lazy().groupBy(ids).agg(pl.col('v3').sum(), pl.len().alias('n')),
    check: ['v3', 'n'],
  }
}

export async function* groupingCases(engines: Engines, nulls: boolean) {
  const from1 = (limit: number, seed: number) => `1 + ${randomBelow(limit, seed)}`
  const columns = {
    id1: label(from1(100, 1), 3),
    id2: label(from1(100, 2), 3),
    id3: label(from1(ROWS / 100, 3), 10),
    id4: from1(100, 4),
    id5: from1(100, 5),
    id6: from1(ROWS / 100, 6),
    v1: from1(5, 7),
    v2: from1(15, 8),
    v3: price(9),
  }
  yield* groupings(await engines.load('g', tableSql(ROWS, nulls, columns), ['id1', 'id2', 'id3']))
}
