// 500 columns: floats, mostly null integers, and strings.

import { col, concat, sumHorizontal } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { frame, mostlyNull, ordered, type Shape, uniform, word } from '../cases.js'
import { fileCases } from './files.js'
import { outCases } from './js-values.js'

const named = (prefix: string, count: number) => Array.from({ length: count }, (_, i) => `${prefix}${i}`)
const [floats, integers, strings] = [named('f', 300), named('n', 148), named('s', 50)]
const FLOATS = floats.join(' ')
const each = (sql: (name: string) => string) => floats.map(sql).join(', ')
const renamed = Object.fromEntries(floats.map((name) => [name, `${name}_new`]))

export const wide: Shape = {
  name: 'wide',
  valuesPerRow: 500,
  columns: () => ({
    id: 'i',
    k: randomBelow(100, 0),
    ...Object.fromEntries(floats.map((name, i) => [name, uniform(i + 1)])),
    ...Object.fromEntries(integers.map((name, i) => [name, mostlyNull(`${randomBelow(1000, i)}::bigint`, i)])),
    ...Object.fromEntries(strings.map((name, i) => [name, `${word(randomBelow(10, i))} || ${randomBelow(1e6, i)}`])),
  }),
  // biome-ignore format: one case on each line
  cases: [
    frame('collect', '*', (t) => t, 'from t', (t) => t),
    frame('rename', '*', (t) => t.rename(renamed), 'from t', (t) => t.rename(renamed)),
    frame('filter', '*', (t) => t.filter(col('f0').gt(0.5)), 'from t where f0 > 0.5', (t) => t.filter(pl.col('f0').gt(0.5))),
    frame('withColumns', FLOATS, (t) => t.withColumns(...floats.map((name) => col(name).mul(2))), `select ${each((name) => `${name} * 2`)} from t`, (t) => t.withColumns(...floats.map((name) => pl.col(name).mul(2)))),
    frame('chained withColumns', FLOATS, (t) => floats.reduce((f, name) => f.withColumns(col(name).add(1)), t), `select ${each((name) => `${name} + 1`)} from t`, (t) => floats.reduce((f, name) => f.withColumns(pl.col(name).add(1)), t)),
    frame('sumHorizontal', FLOATS, (t) => t.select(sumHorizontal(...floats)), `select ${floats.join(' + ')} from t`, (t) => t.select(pl.sumHorizontal(floats.map((name) => pl.col(name))))),
    frame('sum', FLOATS, (t) => t.select(...floats.map((name) => col(name).sum())), `select ${each((name) => `sum(${name})`)} from t`, (t) => t.sum()),
    frame('mean by k', `k ${FLOATS}`, (t) => t.groupBy('k').agg(...floats.map((name) => col(name).mean())), `select k, ${each((name) => `avg(${name})`)} from t group by k`, (t) => t.groupBy('k').agg(...floats.map((name) => pl.col(name).mean()))),
    frame('cumSum over k', `k ${FLOATS}`, (t) => t.select(...floats.map((name) => col(name).cumSum().over('k'))), undefined, (t) => t.select(...floats.map((name) => pl.col(name).cumSum().over('k')))),
    ordered('sort', '*', (t) => t.sort('f0'), 'from t order by f0', (t) => t.sort('f0')),
    ordered('top 100', '*', (t) => t.sort('f0').head(100), 'from t order by f0 limit 100', (t) => t.sort('f0').head(100)),
    frame('unique', '*', (t) => t.unique(), 'select distinct * from t', (t) => t.unique()),
    frame('dropNulls', FLOATS, (t) => t.dropNulls(), 'from t where columns(*) is not null', (t) => t.dropNulls()),
    frame('join', '*', (t) => t.select('id').join(t, { on: 'id' }), 'from (select id from t) join t using (id)', (t) => t.select('id').join(t, { on: 'id' })),
    frame('concat', '*', (t) => concat([t, t]), 'from t union all from t', (t) => pl.concat([t.collectSync(), t.collectSync()], { rechunk: false, how: 'vertical' }).lazy()),
    frame('unpivot', `id ${FLOATS}`, (t) => t.unpivot({ index: 'id' }), `from t unpivot (value for variable in (${floats}))`, (t) => t.unpivot('id', floats)),
    ...outCases('*', ['toRows', 'toArrow', 'fromArrow', 'lazyFrame from rows']),
    ...fileCases('*', ['Parquet', 'Csv', 'Ipc', 'Ndjson']),
  ],
}
