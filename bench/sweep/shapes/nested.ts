// Lists and structs. A list has five items on average.

import { col, concatList, struct } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { agg, expr, frame, ordered, type Shape, uniform, word } from '../cases.js'
import { fileCases } from './files.js'
import { outCases } from './js-values.js'

const [items, tags, info, v] = [col('items'), col('tags'), col('info'), col('v')]
const [ITEMS, TAGS, INFO, V] = [pl.col('items'), pl.col('tags'), pl.col('info'), pl.col('v')]
const listOf = (item: string, seed: number) => `list_transform(range(1 + ${randomBelow(9, seed)}), lambda j: ${item})`
const anyItem = '(hash(hash(i, j)) % 1000)::bigint'

export const nested: Shape = {
  name: 'nested',
  valuesPerRow: 5,
  columns: () => ({
    id: 'i',
    v: uniform(1),
    items: listOf(anyItem, 2),
    tags: listOf(`${word(anyItem)} || ${anyItem}`, 3),
    info: `{'size': ${randomBelow(100, 4)}::bigint, 'place': {'town': ${word(randomBelow(10, 5))}, 'zip': ${randomBelow(100, 6)}}}`,
    lines: listOf(`{'sku': ${anyItem}, 'note': ${word(anyItem)}}`, 7),
  }),
  // biome-ignore format: one case on each line
  cases: [
    expr('list.len', items.list.len(), 'len(items)', ITEMS.lst.lengths()),
    expr('list.get', items.list.get(2), 'items[3]', ITEMS.lst.get(2, true)),
    expr('list.first', tags.list.first(), 'tags[1]', TAGS.lst.first()),
    expr('list.last', col('lines').list.last(), 'lines[-1]', pl.col('lines').lst.last()),
    expr('list.contains', items.list.contains(7), 'list_contains(items, 7)', ITEMS.lst.contains(pl.lit(7).cast(pl.Int64))),
    expr('list.contains a string', tags.list.contains('Москва11'), `list_contains(tags, 'Москва11')`, TAGS.lst.contains(pl.lit('Москва11'))),
    ...(['sum', 'mean', 'min', 'max'] as const).map((name) => expr(`list.${name}`, items.list[name](), `list_aggregate(items, '${name}')`, ITEMS.lst[name]())),
    expr('list.slice', items.list.slice(1, 3), 'items[2:4]', ITEMS.lst.slice(1, 3)),
    expr('list.join', tags.list.join(', '), `array_to_string(tags, ', ')`, TAGS.lst.join(', ')),
    expr('list.sort', items.list.sort(), 'list_sort(items)', ITEMS.lst.sort()),
    expr('list.sort of strings', tags.list.sort(), 'list_sort(tags)', TAGS.lst.sort()),
    expr('list.reverse', tags.list.reverse(), 'list_reverse(tags)', TAGS.lst.reverse()),
    expr('list.unique', items.list.unique().list.sum(), 'list_sum(list_distinct(items))', ITEMS.lst.unique().lst.sum()),
    expr('concatList', concatList('items', 'id'), 'list_append(items, id)', pl.concatList([ITEMS, pl.col('id')])),
    expr('struct', struct('id', 'tags'), `{'id': id, 'tags': tags}`, pl.struct([pl.col('id'), TAGS])),
    expr('struct.field', info.struct.field('place').struct.field('town'), 'info.place.town', INFO.struct.field('place').struct.field('town')),
    expr('eq of lists', items.eq(items.list.reverse()), 'items = list_reverse(items)', ITEMS.eq(ITEMS.lst.reverse())),
    expr('shift of lists', tags.shift(), 'lag(tags) over ()', TAGS.shift(1)),
    agg('sum', 'info', v.sum(), 'sum(v)', V.sum()),
    agg('sum', 'items', v.sum(), 'sum(v)', V.sum()),
    frame('unnest', 'info', (t) => t.unnest('info'), 'select info.* from t', (t) => t.collectSync().unnest('info').lazy()),
    ...['items', 'tags', 'lines'].map((list) => frame(`explode ${list}`, `id ${list}`, (t) => t.explode(list), `select id, unnest(${list}) from t`, (t) => t.explode(list))),
    frame('filter', 'v tags info lines', (t) => t.filter(v.gt(0.5)), 'from t where v > 0.5', (t) => t.filter(V.gt(0.5))),
    ordered('sort that carries lists', 'v tags lines', (t) => t.sort('v'), 'from t order by v', (t) => t.sort('v')),
    frame('join that carries lists', 'id lines', (t) => t.select('id').join(t, { on: 'id' }), 'from (select id from t) join t using (id)', (t) => t.select('id').join(t, { on: 'id' })),
    ...outCases('items info', ['toRows', 'toArrow', 'lazyFrame from rows']),
    ...fileCases('id tags info lines', ['Parquet', 'Ipc', 'Ndjson']),
  ],
}
