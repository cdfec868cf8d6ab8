import { col, concatStr, lazyFrame, lit, types, when } from 'downdraft'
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

const PIECES = ['a', 'b', 'ab', 'é', '😀', '\n', '.', 'aaaaaaaaaaaaaaaab', '']
let seed = 1
function pick(items) {
  seed = (seed * 48271) % 2147483647
  return items[seed % items.length]
}
const mixed = (most) => Array.from({ length: 700 }, () => Array.from({ length: most }, () => pick(PIECES)).join(''))
const [TEXTS, PARTS] = [mixed(4), mixed(1)]

test.each([
  ...[/a.*b/, /a.*b/s, /^a.*b$/s, /ab.*b$/s, /^ab.*b/s, /^ab$/, /^b/m, /ab?é/, /(ab)?😀/, /a|é\./, /[b\]]a{2}/],
  ...[/\.a/, /a(?!b)é/, /\u{1F600}a/u, /^$/, /(?<x>a)\k<x>b/, /\x61b/, /😀+a/u, /b$/, /aab/],
])('%s agrees with RegExp', async (given) => {
  const regex = new RegExp(given.source, `${given.flags.replace('u', '')}u`)
  const all = new RegExp(regex, `${regex.flags}g`)
  expect(await valuesOf(TEXTS, s.str.matches(given))).toEqual(TEXTS.map((text) => regex.test(text)))
  expect(await valuesOf(TEXTS, s.str.extractAll(given))).toEqual(TEXTS.map((text) => text.match(all) ?? []))
  expect(await valuesOf(TEXTS, s.str.replaceAll(given, '<>'))).toEqual(TEXTS.map((text) => text.replace(all, '<>')))
})

test.each([...PIECES, col('p')])('the part %s agrees with the methods of strings', async (part) => {
  const agrees = async (expr, expected) =>
    expect(await valuesOf(TEXTS, expr, { p: PARTS })).toEqual(
      TEXTS.map((text, i) => expected(text, typeof part === 'string' ? part : PARTS[i])),
    )
  const splitOf = (text, by) => (by === '' ? [...text] : text.split(by))
  await agrees(s.str.contains(part), (text, by) => text.includes(by))
  await agrees(s.str.startsWith(part), (text, by) => text.startsWith(by))
  await agrees(s.str.endsWith(part), (text, by) => text.endsWith(by))
  await agrees(s.str.split(part), splitOf)
  await agrees(s.str.countMatches(part, { literal: true }), (text, by) => splitOf(text, by).length + (by ? -1 : 1))
  await agrees(s.str.replace(part, '$1', { literal: true }), (text, by) => text.replace(by, () => '$1'))
  await agrees(s.lte(part), (text, by) => Buffer.compare(Buffer.from(text), Buffer.from(by)) <= 0)
  await agrees(when(s.gt('b')).then(s).otherwise(part), (text, by) => (text > 'b' ? text : by))
})

test('extracts and replaces groups', async () => {
  expect(await valuesOf(['k=1', 'k', null], s.str.extract(/=(\d)/))).toEqual(['1', null, null])
  expect(await valuesOf(['k=1'], s.str.extract('(?<key>.)=', 'key'))).toEqual(['k'])
  expect(await valuesOf(['ab ab'], s.str.replace('(a)(b)', '$2$1'))).toEqual(['ba ab'])
  expect(await valuesOf(['ab ab'], s.str.replace(/a/g, ''))).toEqual(['b b'])
  expect(await valuesOf(['😀é1', 'x'], s.str.find(/\d/))).toEqual([2, null])
})

test('refuses bad patterns, groups and paths', async () => {
  expect(() => s.str.matches('(')).toThrow(/valid with the u flag/)
  expect(() => s.str.extract('a')).toThrow(/a group of the pattern/)
  expect(() => s.str.jsonPathMatch('a.b')).toThrow(/JSONPath/)
  await expect(valuesOf(['a', 'b'], s.str.matches(col('p')), { p: ['a', '('] })).rejects.toThrow(/no valid regular/)
  await expect(valuesOf([1], s.str.lenChars())).rejects.toThrow(/needs a string/)
  await expect(valuesOf(['a'], s.str.padStart(2 ** 40, 'é'))).rejects.toThrow(/2 GiB/)
})

test('changes case, strips, pads and joins', async () => {
  expect(await valuesOf(['straße', 'az{`'], s.str.toUppercase())).toEqual(['STRASSE', 'AZ{`'])
  expect(await valuesOf(['AZ[@', ''], s.str.toLowercase())).toEqual(['az[@', ''])
  expect(await valuesOf(['ΟΔΟΣ'], s.str.toLowercase())).toEqual(['οδος'])
  expect(await valuesOf(['\u3000 a b\n', ' '], s.str.stripChars())).toEqual(['a b', ''])
  expect(await valuesOf(['-7', 'é', '12345'], s.str.zfill(4))).toEqual(['-007', '000é', '12345'])
  expect(await valuesOf(['a'], s.str.padEnd(600, '😀'))).toEqual([`a${'😀'.repeat(599)}`])
  const joined = (ignoreNulls) => concatStr(['s', lit('x'), 'n'], { separator: '-', ignoreNulls })
  expect(await valuesOf(['a', null], joined(false), { n: [1, 2] })).toEqual(['a-x-1', null])
  expect(await valuesOf(['a', null], joined(true), { n: [1, 2] })).toEqual(['a-x-1', 'x-2'])
})

test.each([
  [types.int8, ['0', '127', '-128', '-5'], ['128', '', '-', '1.0', ' 1']],
  [types.uint32, ['4294967295', '3000000000'], ['-1', '4294967296']],
  [
    types.int64,
    ['1000000000', '-4294967296', '9007199254740991', '-8123456789012345679', '-9223372036854775808'],
    ['9223372036854775808'],
  ],
  [types.uint64, ['18446744073709551615', '12'], ['-1']],
  [types.decimal(6, 2), ['-0.05', '9999.99', '0.00'], ['10000', '0.001', '.', '1.2.3']],
  [types.decimal(38, 10), ['-1.5000000000', '12345678901234567890.0000000001', '0.0000000001'], ['x']],
  [types.float64, ['0.1', '-0', '1e+300', '0.30000000000000004', 'NaN', '-123.456'], ['', '1e']],
  [types.boolean, ['true', 'false'], ['', 'tru', 'falsey']],
])('text goes to %o and back', async (type, good, bad) => {
  const result = await valuesOf([...good, ...bad, null], s.cast(type, { strict: false }).cast(types.string))
  expect(result).toEqual([...good, ...bad.map(() => null), null])
  await expect(valuesOf(bad, s.cast(type))).rejects.toMatchObject({ code: 'INVALID_VALUE' })
})

test('parses integers in any base, and decimals', async () => {
  expect(await valuesOf(['fF', '-10', 'g'], s.str.toInteger({ base: 16, strict: false }))).toEqual([255, -16, null])
  expect(await valuesOf(['1.5', '-2', '+.25'], s.str.toDecimal({ scale: 2 }))).toEqual(['1.50', '-2.00', '0.25'])
})

test.each([
  ['$.id', '12345678901234567890.10'],
  ['$.items[1].name', 'é"\n'],
  ["$['a b']", 'true'],
  ['$.items[-2]', '{"name":"x y","tags":[]}'],
  ['$.items[*].only', '-1e5'],
  ['$.items[1:].only', '-1e5'],
  ['$..only', '-1e5'],
  ['$..items..name', 'x y'],
  ['$.nothing', null],
  ['$.id.x', null],
  ['$.items[2]', null],
])('the JSON path %s gives %s', async (path, expected) => {
  const json = String.raw`{ "id": 12345678901234567890.10, "a\u0020b": true, "nothing": null,
    "items": [{ "name": "x y", "tags": [ ] }, { "name": "\u00e9\"\n", "only": -1e5 }] }`
  expect(await valuesOf([json, null], s.str.jsonPathMatch(path))).toEqual([expected, null])
})

test('text that is no JSON matches no path', async () => {
  const texts = ['', '{', '[1,]', '{"a":1,}', '{"a"}', '01', '1 2', '"\\x"', 'tru', '[1}', '1.', '['.repeat(1e5)]
  expect(await valuesOf([...texts, '{}'], s.str.jsonPathMatch('$'))).toEqual([...texts.map(() => null), '{}'])
})
