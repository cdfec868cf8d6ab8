// Faults that random queries have found, kept here because the default seed need not meet them.
import { col, lazyFrame, types } from 'downdraft'
import { expect, test } from 'vitest'

test('a literal -0 keeps its sign beside a float, and leaves an integer an integer', async () => {
  const frame = await lazyFrame({ float: [1.5, null], int: [2, 3] })
    .select(
      col('float').mul(-0).alias('product'),
      col('float').fillNull(-0).alias('filled'),
      col('int').div(-0).alias('quotient'),
      col('int').add(-0).alias('sum'),
    )
    .collect()
  expect(frame.toColumns()).toEqual({
    product: [-0, null],
    filled: [1.5, -0],
    quotient: [-Infinity, -Infinity],
    sum: [2, 3],
  })
  expect(frame.schema.sum).toEqual(types.int64)
})

test('a decimal key joins a float key only where their values are exactly equal', async () => {
  const decimals = lazyFrame({ key: ['0.10', '0.25'] }, { schema: { key: types.decimal(4, 2) } })
  const joined = await decimals.join(lazyFrame({ key: [0.1, 0.25] }), { on: 'key' }).collect()
  expect(joined.toRows()).toEqual([{ key: '0.25' }])
})
