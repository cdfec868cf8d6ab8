import { col, type LazyFrame, len, scanParquet } from 'downdraft'

/** Each query holds all four columns of all the rows, and gives as many rows again. */
export const QUERIES = {
  'group-by': (rows: LazyFrame) => rows.groupBy('id', 'code').agg(col('amount').sum(), col('price').max()),
  sort: (rows: LazyFrame) => rows.sort('amount'),
  join: (rows: LazyFrame) => rows.join(rows.withColumns(col('id').add(1)), { on: 'id' }),
  scan: (rows: LazyFrame) => rows,
}

export type QueryName = keyof typeof QUERIES

export interface Measurement {
  readonly ms: number
  /** How far the process grew, in bytes. */
  readonly growth: number
  readonly answer: readonly number[]
}

/** Streams a query's rows, as a sink would. The process must be fresh, since its peak size is read. */
export async function measureQuery(name: QueryName, path: string, memoryLimit: number): Promise<Measurement> {
  const rows = scanParquet(path)
  // Starts the threads.
  await rows.select(len(), col('amount').sum()).collect()
  const before = process.memoryUsage.rss()
  const start = performance.now()
  let count = 0
  let total = 0
  let descents = 0
  let last = -Infinity
  for await (const batch of QUERIES[name](rows).iterBatches({ memoryLimit })) {
    const amounts: Float64Array = batch.getChild('amount')!.toArray()
    count += amounts.length
    for (let i = 0; i < amounts.length; last = amounts[i++]!) {
      total += amounts[i]!
      if (amounts[i]! < last) descents++
    }
  }
  const ms = performance.now() - start
  const growth = process.resourceUsage().maxRSS * 1024 - before
  return { ms, growth, answer: [count, total, name === 'sort' ? descents : 0] }
}
