// String functions on long text in several scripts, and on text that holds numbers, times and JSON.

import { coalesce, col, concatStr, types, when } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { agg, expr, frame, mostlyNull, ordered, type Shape, uniform, word } from '../cases.js'

const [s, city, rare] = [col('s'), col('city'), col('rare')]
const [S, CITY, RARE] = [pl.col('s'), pl.col('city'), pl.col('rare')]
const anyWord = (seed: number) => word(randomBelow(10, seed))
const sentence = `' ' || ${anyWord(1)} || ' livraison confirmée à ' || ${anyWord(2)} || ', заказ №' || ${randomBelow(1e7, 3)} || ' shipped via ' || ${anyWord(4)} || ' depot '`
const cities = Array.from({ length: 100 }, (_, i) => `Zürich${i * 10}`)

export const text: Shape = {
  name: 'text',
  columns: () => ({
    s: sentence,
    rare: mostlyNull(sentence, 1),
    city: `${word(randomBelow(5000, 5))} || ${randomBelow(5000, 5)}`,
    v: uniform(6),
  }),
  // biome-ignore format: one case on each line
  cases: [
    expr('eq', s.eq(rare), 's = rare', S.eq(RARE)),
    expr('lt', s.lt(' São Paulo livraison'), `s < ' São Paulo livraison'`, S.lt(pl.lit(' São Paulo livraison'))),
    expr('isIn', city.isIn(cities), `city in (${cities.map((name) => `'${name}'`)})`, CITY.isIn(cities)),
    expr('str.contains', s.str.contains('via 東京都'), `contains(s, 'via 東京都')`, S.str.contains('via 東京都', true)),
    expr('str.contains a column', s.str.contains(city), 'contains(s, city)'),
    expr('str.startsWith', s.str.startsWith(' Москва'), `starts_with(s, ' Москва')`, S.str.startsWith(' Москва')),
    expr('str.endsWith', s.str.endsWith('서울 depot '), `ends_with(s, '서울 depot ')`, S.str.endsWith('서울 depot ')),
    expr('str.matches', s.str.matches(/№[0-9]+7 ship/), `regexp_matches(s, '№[0-9]+7 ship')`, S.str.contains('№[0-9]+7 ship', false)),
    expr('str.matches, any case', s.str.matches(/via kraków/i), `regexp_matches(s, 'via kraków', 'i')`, S.str.contains('(?i)via kraków', false)),
    expr('str.find', s.str.find('№'), `instr(s, '№') - 1`),
    expr('str.countMatches', rare.str.countMatches('[0-9]+'), `len(regexp_extract_all(rare, '[0-9]+'))`),
    expr('str.extract', s.str.extract(/№([0-9]+)/), `regexp_extract(s, '№([0-9]+)', 1)`, S.str.extract('№([0-9]+)', 1)),
    expr('str.extractAll', rare.str.extractAll(/[a-z]{5,}/), `regexp_extract_all(rare, '[a-z]{5,}')`),
    expr('str.replace', rare.str.replace(/[0-9]+/, '#'), `regexp_replace(rare, '[0-9]+', '#')`, RARE.str.replace('[0-9]+', '#')),
    expr('str.replaceAll', rare.str.replaceAll(/[0-9]/, '#'), `regexp_replace(rare, '[0-9]', '#', 'g')`, RARE.str.replaceAll('[0-9]', '#')),
    expr('str.replaceAll, literal', s.str.replaceAll('é', 'e', { literal: true }), `replace(s, 'é', 'e')`, S.str.replaceAll('é', 'e', true)),
    expr('str.slice', s.str.slice(20, 15), 'substring(s, 21, 15)', S.str.slice(20, 15)),
    expr('str.slice from the end', s.str.slice(-12), 'right(s, 12)', S.str.slice(-12, 12)),
    expr('str.split', rare.str.split(' '), `string_split(rare, ' ')`, RARE.str.split(' ')),
    expr('str.split and get', s.str.split(',').list.get(1), `split_part(s, ',', 2)`, S.str.split(',').lst.get(1)),
    expr('str.toLowercase', rare.str.toLowercase(), 'lower(rare)', RARE.str.toLowerCase()),
    expr('str.toUppercase', rare.str.toUppercase(), 'upper(rare)', RARE.str.toUpperCase()),
    expr('str.toUppercase of repeats', city.str.toUppercase(), 'upper(city)', CITY.str.toUpperCase()),
    expr('str.lenChars', s.str.lenChars(), 'length(s)', S.str.lengths()),
    expr('str.lenBytes', s.str.lenBytes(), 'strlen(s)'),
    expr('str.stripChars', s.str.stripChars(), 'trim(s)', S.str.strip()),
    expr('str.stripCharsStart', rare.str.stripCharsStart(' Zü'), `ltrim(rare, ' Zü')`, RARE.str.stripCharsStart(' Zü')),
    expr('str.stripCharsEnd', rare.str.stripCharsEnd(' tope'), `rtrim(rare, ' tope')`, RARE.str.stripCharsEnd(' tope')),
    expr('str.stripPrefix', rare.str.stripPrefix(' Москва'), `if(starts_with(rare, ' Москва'), rare[8:], rare)`),
    expr('str.stripSuffix', rare.str.stripSuffix(' depot '), `if(ends_with(rare, ' depot '), rare[:-8], rare)`),
    expr('str.padStart', rare.str.padStart(100, '·'), `lpad(rare, 100, '·')`, RARE.str.padStart(100, '·')),
    expr('str.padEnd', city.str.padEnd(20), `rpad(city, 20, ' ')`, CITY.str.padEnd(20, ' ')),
    expr('concatStr', concatStr(['city', 's'], { separator: '→' }), `city || '→' || s`, pl.concatString([CITY, S], '→')),
    expr('coalesce', coalesce(rare, city), 'coalesce(rare, city)', RARE.fillNull(CITY)),
    expr('when', when(col('v').gt(0.5)).then(s).otherwise(city), 'if(v > 0.5, s, city)', pl.when(pl.col('v').gt(0.5)).then(S).otherwise(CITY)),
    expr('min', s.min(), 'min(s)', S.min()),
    expr('nUnique', s.nUnique(), 'count(distinct s)', S.nUnique()),
    expr('shift', s.shift(), 'lag(s) over ()', S.shift(1)),
    expr('forwardFill', rare.forwardFill(), undefined, RARE.forwardFill()),
    agg('sum', 'rare', col('v').sum(), 'sum(v)', pl.col('v').sum()),
    frame('filter', 's v', (t) => t.filter(col('v').gt(0.5)), 'from t where v > 0.5', (t) => t.filter(pl.col('v').gt(0.5))),
    ordered('sort', 's', (t) => t.sort('s'), 'from t order by s', (t) => t.sort('s')),
    frame('mapElements', 'rare', (t) => t.select(rare.mapElements((value: string) => value.trim(), { returnType: types.string })), undefined, (t) => pl.DataFrame([pl.Series('rare', t.collectSync().getColumn('rare').toArray().map((value) => value?.trim() ?? null), pl.String)]).lazy()),
  ],
}

const moment = `(timestamp '2001-01-01' + to_seconds(${randomBelow(8e8, 1)}))`
const [digits, amount, iso, local] = [col('digits'), col('amount'), col('iso'), col('local')]

export const encoded: Shape = {
  name: 'encoded',
  columns: () => ({
    digits: `${randomBelow(1e9, 2)}::varchar`,
    amount: `(${randomBelow(1e9, 3)} / 100)::decimal(15, 2)::varchar`,
    iso: `strftime(${moment}, '%Y-%m-%dT%H:%M:%S')`,
    local: `strftime(${moment}, '%d %b %Y')`,
    clock: `strftime(${moment}, '%H:%M:%S')`,
    doc: mostlyNull(
      `'{"user":{"name":"' || ${anyWord(4)} || '","tags":[1,2,3]},"order":{"note":"été","total":' || i || '}}'`,
      4,
    ),
  }),
  // biome-ignore format: one case on each line
  cases: [
    expr('str.toInteger', digits.str.toInteger(), 'digits::bigint', pl.col('digits').cast(pl.Int64)),
    expr('cast to integer, not strict', amount.cast(types.int64, { strict: false }), undefined, pl.col('amount').cast(pl.Int64, false)),
    expr('cast to float', amount.cast(types.float64), 'amount::double', pl.col('amount').cast(pl.Float64)),
    expr('str.toDecimal', amount.str.toDecimal({ scale: 2 }), 'amount::decimal(18, 2)'),
    expr('str.zfill', digits.str.zfill(12), `lpad(digits, 12, '0')`, pl.col('digits').str.zFill(12)),
    expr('str.toDatetime', iso.str.toDatetime(), 'iso::timestamp', pl.col('iso').str.strptime(pl.Datetime('ms'), '%Y-%m-%dT%H:%M:%S')),
    expr('str.toDate', local.str.toDate('%d %b %Y'), `strptime(local, '%d %b %Y')::date`, pl.col('local').str.strptime(pl.Date, '%d %b %Y')),
    expr('str.toTime', col('clock').str.toTime(), 'clock::time'),
    expr('str.jsonPathMatch', col('doc').str.jsonPathMatch('$.order.total'), `doc ->> '$.order.total'`, pl.col('doc').str.jsonPathMatch('$.order.total')),
  ],
}
