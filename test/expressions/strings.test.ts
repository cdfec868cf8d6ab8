import { col, lazyFrame } from 'downdraft'
import { expect, test } from 'vitest'

const s = col('s')
const valuesOf = async (texts, expr, others = {}) =>
  (
    await lazyFrame({ s: texts, ...others })
      .select(expr.alias('out'))
      .collect()
  ).toColumns().out

test('finds literal parts and patterns', async () => {
  const texts = ['a.c', 'abc', '', null, '😀c', 'a\nc']
  expect(await valuesOf(texts, s.str.contains('.'))).toEqual([true, false, false, null, false, false])
  expect(await valuesOf(texts, s.str.startsWith('a'))).toEqual([true, true, false, null, false, true])
  expect(await valuesOf(texts, s.str.endsWith('😀c'))).toEqual([false, false, false, null, true, false])
  expect(await valuesOf(texts, s.str.matches('a.*c'))).toEqual([true, true, false, null, false, false])
  expect(await valuesOf(texts, s.str.matches(/^.C$/i))).toEqual([false, false, false, null, true, false])
})

test('slices by code point', async () => {
  expect(await valuesOf(['a😀éz', 'ab', null], s.str.slice(1, 2))).toEqual(['😀é', 'b', null])
  expect(await valuesOf(['abcd', 'ab'], s.str.slice(-3, 2))).toEqual(['bc', 'a'])
  expect(await valuesOf(['abc', 'abc'], s.str.slice(1, col('n')), { n: [1, null] })).toEqual(['b', 'bc'])
})
