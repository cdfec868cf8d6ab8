// Grouping, sorting, joining and reshaping on keys that are skewed, sorted, mostly null, or long and not ASCII.

import { col, concat, concatNamed, corr, len, pushdownCombine, types } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { agg, frame, mostlyNull, ordered, type Shape, skewed, uniform, word } from '../cases.js'

const [v, w, path] = [col('v'), col('w'), col('path')]
const [V, W, PATH] = [pl.col('v'), pl.col('w'), pl.col('path')]
const pathOf = (number: string) => `'/données/客户/' || ${word(number)} || '/' || ${number}`
const LABELS = [0, 1, 2, 3, 4, 5, 6, 7]
const SQL_JOINS = { inner: '', left: 'left', right: 'right', full: 'full', semi: 'semi', anti: 'anti' }

/** Joins `key` to the second table's column of the same name. */
function join(how: keyof typeof SQL_JOINS, key: string) {
  const kept = how === 'semi' || how === 'anti' ? ['v'] : ['v', 'z']
  const sql = `select ${kept} from t ${SQL_JOINS[how]} join u using (${key})`
  return frame(
    `join ${how} on ${key}`,
    `${key} v u`,
    (t, u) => t.join(u.select(key, 'z'), { on: key, how }).select(...kept),
    sql,
    (t, u) => (how === 'right' ? u.join(t, { on: key, how: 'left' }) : t.join(u, { on: key, how })).select(...kept),
  )
}

const sort = (key: string) =>
  ordered(
    `sort by ${key}`,
    `${key} v`,
    (t) => t.sort(key).select(key),
    `select ${key} from t order by 1 nulls first`,
    (t) => t.select(key).sort(key),
  )

export const keys: Shape = {
  name: 'keys',
  columns: (rows) => ({
    id: 'i',
    skew: skewed(rows / 10, 1),
    sorted: 'i // 8',
    sparse: mostlyNull(`${randomBelow(rows / 10, 2)}::bigint`, 2),
    city: `${word(skewed(1000, 3))} || ${skewed(1000, 3)}`,
    path: pathOf(randomBelow(rows / 2, 4)),
    label: `${randomBelow(LABELS.length, 5)}::bigint`,
    v: uniform(6),
    w: mostlyNull(`${randomBelow(1000, 7)}::bigint`, 7),
  }),
  categories: ['city'],
  second: (rows) =>
    `select i * 2 as skew, i * 2 as sorted, i * 2 as sparse, ${pathOf('(i * 2)')} as path, ${uniform(8)} as z from range(${rows / 10}) rows(i)`,
  // biome-ignore format: one case on each line
  cases: [
    ...['skew', 'sorted', 'sparse', 'city', 'path', 'id'].map((key) => agg('sum', key, v.sum(), 'sum(v)', V.sum())),
    agg('sum', 'v', w.sum(), 'coalesce(sum(w), 0)', W.sum()),
    agg('len', 'skew', len(), 'count(*)', pl.len()),
    agg('mean', 'skew', w.mean(), 'avg(w)', W.mean()),
    agg('min', 'sorted', w.min(), 'min(w)', W.min()),
    agg('max of strings', 'skew', path.max(), 'max(path)', PATH.max()),
    agg('first of strings', 'sorted', path.first(), 'arg_min(path, id)', PATH.first()),
    agg('last', 'skew', v.last(), 'arg_max(v, id)', V.last()),
    agg('nUnique', 'skew', col('label').nUnique(), 'count(distinct label)', pl.col('label').nUnique()),
    agg('nUnique of strings', 'city', path.nUnique(), 'count(distinct path)', PATH.nUnique()),
    agg('std', 'skew', v.std(), 'stddev(v)', V.std()),
    agg('median', 'skew', v.median(), 'median(v)', V.median()),
    agg('median', 'sorted', v.median(), 'median(v)', V.median()),
    agg('quantile', 'city', v.quantile(0.9, { interpolation: 'linear' }), 'quantile_cont(v, 0.9)'),
    agg('corr', 'label', corr('v', 'w'), 'corr(v, w)'),
    agg('topK', 'skew', v.topK(3), 'max(v, 3)'),
    agg('implode', 'sorted', v.implode(), undefined, V),
    agg('implode of strings', 'skew', path.implode(), undefined, PATH),
    agg('filtered sum', 'skew', v.filter(w.gt(500)).sum(), 'coalesce(sum(v) filter (w > 500), 0)', V.filter(W.gt(500)).sum()),
    agg('fold', 'skew', v.fold(0, (a: number, b: number) => a + b, { returnType: types.float64 }), 'list_reduce(list(v), lambda a, b: a + b)'),
    agg('mapBatches', 'city', v.mapBatches((values) => values.length, { returnType: types.int64, returnsScalar: true }), 'len(list(v))'),
    frame('groupBy three keys', 'city sparse label v', (t) => t.groupBy('city', 'sparse', 'label').agg(v.sum()), 'select city, sparse, label, sum(v) from t group by all', (t) => t.groupBy(['city', 'sparse', 'label']).agg(V.sum())),
    ordered('groupBy, maintainOrder', 'id skew v', (t) => t.groupBy('skew', { maintainOrder: true }).agg(v.sum()), 'select skew, sum(v) from t group by skew order by min(id)', (t) => t.groupBy('skew', true).agg(V.sum())),
    ...['skew', 'sorted', 'path'].map((key) => frame(`unique of ${key}`, key, (t) => t.unique(), 'select distinct * from t', (t) => t.unique())),
    frame('unique, keep last', 'id skew v', (t) => t.unique({ subset: 'skew', keep: 'last' }), 'select max(id), skew, arg_max(v, id) from t group by skew', (t) => t.unique({ subset: 'skew', keep: 'last' })),
    frame('unique, keep none', 'skew v', (t) => t.unique({ subset: 'skew', keep: 'none' }), 'select skew, min(v) from t group by skew having count(*) = 1'),
    ...['skew', 'sorted', 'sparse', 'path'].map(sort),
    ordered('sort by id, descending', 'id v', (t) => t.sort('id', { descending: true }), 'from t order by id desc', (t) => t.sort('id', true)),
    ordered('sort by city and v', 'city v', (t) => t.sort(['city', 'v']), 'from t order by city, v'),
    ordered('sort that carries strings', 'path v', (t) => t.sort('v').select('path', 'v'), 'from t order by v', (t) => t.sort('v')),
    ordered('top 100 by path', 'path', (t) => t.sort('path').head(100), 'from t order by path limit 100', (t) => t.sort('path').head(100)),
    ordered('top 100 of rising keys', 'id v', (t) => t.sort('id', { descending: true }).head(100), 'from t order by id desc limit 100', (t) => t.sort('id', true).head(100)),
    ordered('sort and tail', 'id v', (t) => t.sort('v').tail(100), 'from (from t order by v desc limit 100) order by v', (t) => t.sort('v').tail(100)),
    ...(['inner', 'left', 'right', 'full', 'semi', 'anti'] as const).map((how) => join(how, 'skew')),
    join('inner', 'sorted'), join('left', 'sparse'), join('inner', 'path'),
    frame('join of the table with itself', 'id v', (t) => t.join(t, { on: 'id' }), 'from t join t b using (id)', (t) => t.join(t, { on: 'id' })),
    frame('join on two keys, nullsEqual', 'sparse skew v u', (t, u) => t.join(u.select('sparse', 'skew', 'z'), { on: ['sparse', 'skew'], how: 'left', nullsEqual: true }).select('v', 'z'), 'select v, z from t left join u on t.sparse is not distinct from u.sparse and t.skew is not distinct from u.skew'),
    frame('join cross', 'v u', (t, u) => t.head(10).join(u.select('z'), { how: 'cross' }), 'select v, z from (from t limit 10), u', (t, u) => t.head(10).join(u.select('z'), { how: 'cross' })),
    frame('filteredJoin', 'skew v u', (t, u) => u.select('skew', 'z').filter(col('z').lt(0.1)).filteredJoin(t, { on: 'skew' }), 'select skew, z, v from u join t using (skew) where z < 0.1', (t, u) => u.select('skew', 'z').filter(pl.col('z').lt(0.1)).join(t, { on: 'skew' })),
    frame('pushdownCombine', 'sorted v u', (t, u) => pushdownCombine({ sources: { a: { frame: t, filters: { sorted: {} } }, b: { frame: u.select('sorted', 'z'), filters: { sorted: {} } } }, combine: ({ a, b }) => a.join(b, { on: 'sorted' }) }).filter(col('sorted').gt(50)), 'select sorted, v, z from t join u using (sorted) where sorted > 50'),
    frame('concat', 'path v', (t) => concat([t, t]), 'from t union all from t', (t) => pl.concat([t.collectSync(), t.collectSync()], { rechunk: false, how: 'vertical' }).lazy()),
    frame('concat, diagonal', 'v w', (t) => concat([t.select('v'), t.select('w')], { how: 'diagonal' }), 'select v from t union all by name select w from t'),
    frame('concatNamed', 'v', (t) => concatNamed([[['eu'], t], [['us'], t]], ['region']).select('v', 'region'), `select v, 'eu' from t union all select v, 'us' from t`),
    frame('pivot', 'sorted label v', (t) => t.pivot('label', LABELS, { index: 'sorted', values: 'v', aggregate: 'max' }), `select sorted, ${LABELS.map((label) => `max(v) filter (label = ${label})`)} from t group by sorted`),
    frame('unpivot', 'id skew w', (t) => t.unpivot({ index: 'id' }), 'from t unpivot include nulls (value for variable in (skew, w))', (t) => t.unpivot('id', ['skew', 'w'])),
  ],
}
