import { col, lazyFrame, types } from 'downdraft'
import { seededRandom } from '../harness.js'

/** Writes rows of about 36 bytes each, whose ids are distinct and out of order. */
const [path, rows] = [process.argv[2]!, Number(process.argv[3])]
const random = seededRandom(7)
const column = (at: (row: number) => number) => new Float64Array(rows).map((_, row) => at(row))
await lazyFrame({ id: column((row) => (row * 7_368_787) % rows), amount: column(random), price: column(random) })
  .withColumns(col('id').cast(types.int64))
  .withColumns(col('id').add(10_000_000).cast(types.string).alias('code'))
  .sinkParquet(path)
