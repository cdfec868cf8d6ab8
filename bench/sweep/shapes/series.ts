// Windows, as-of joins and caches on rows in time order, with skewed or sorted partitions and mostly null values.

import { col, date, types } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { expr, fieldOf, frame, mostlyNull, type Shape, skewed, uniform } from '../cases.js'

const [v, x, ts] = [col('v'), col('x'), col('ts')]
const [V, X] = [pl.col('v'), pl.col('x')]
const moment = (seconds: string) => `timestamp '2024-01-01' + to_seconds(${seconds})`
const SO_FAR = 'rows unbounded preceding'
const LAST_HOUR = 'order by ts range between interval 3599 second preceding and current row'
const ROLLING = { Sum: 'sum', Mean: 'avg', Min: 'min', Max: 'max', Std: 'stddev', Var: 'variance', Median: 'median' }

function rolling([name, sql]: [string, string]) {
  const [method, by] = [`rolling${name}` as 'rollingSum', `rolling${name}By` as 'rollingSumBy']
  const lastHour = (t: pl.LazyDataFrame) =>
    t
      .groupByRolling({ indexColumn: 'ts', period: '1h' })
      .agg(V[name.toLowerCase() as 'sum']())
      .select('v')
  return [
    expr(
      method,
      v[method](100),
      `if(row_number() over () >= 100, ${sql}(v) over (rows 99 preceding), null)`,
      V[method]({ windowSize: 100, minPeriods: 100, ddof: 1 }),
    ),
    frame(
      by,
      'ts v',
      (t) => t.select(v[by]('ts', '1h')),
      `select ${sql}(v) over (${LAST_HOUR}) from t`,
      name === 'Median' ? undefined : lastHour,
    ),
  ]
}

const asof = (strategy: 'backward' | 'forward' | 'nearest', comparison?: string) =>
  frame(
    `joinAsof ${strategy}`,
    'ts v u',
    (t, u) => t.joinAsof(u.select('ts', 'z'), { on: 'ts', strategy }),
    comparison && `select t.ts, v, z from t asof left join u on t.ts ${comparison} u.ts`,
    (t, u) => t.joinAsof(u.select('ts', 'z'), { on: 'ts', strategy }),
  )

export const series: Shape = {
  name: 'series',
  columns: (rows) => ({
    ts: moment('i * 3'),
    skew: skewed(rows / 100, 1),
    sorted: 'i // 8',
    v: uniform(2),
    x: mostlyNull(uniform(3), 3),
    n: `${randomBelow(1000, 4)}::bigint`,
  }),
  second: (rows) =>
    `select ${moment('i * 30 + 1')} as ts, ${moment('i * 30 + 20')} as stop, ${skewed(rows / 100, 5)} as skew, ${uniform(6)} as z from range(${rows / 10}) rows(i)`,
  // biome-ignore format: one case on each line
  cases: [
    expr('cumSum', x.cumSum(), `if(x is null, null, sum(x) over (${SO_FAR}))`, X.cumSum()),
    expr('cumSum, reverse', v.cumSum({ reverse: true }), undefined, V.cumSum(true)),
    expr('cumProd', v.div(1e7).add(1).cumProd(), undefined, V.div(1e7).add(1).cumProd()),
    expr('cumMin', v.cumMin(), `min(v) over (${SO_FAR})`, V.cumMin()),
    expr('cumMax', x.cumMax(), `if(x is null, null, max(x) over (${SO_FAR}))`, X.cumMax()),
    expr('cumCount', x.cumCount(), `count(x) over (${SO_FAR})`, X.cumCount()),
    expr('shift', x.shift(3), 'lag(x, 3) over ()', X.shift(3)),
    expr('diff', v.diff(), 'v - lag(v) over ()', V.diff(1, 'ignore')),
    expr('pctChange', v.pctChange(), 'v / lag(v) over () - 1', V.div(V.shift(1)).sub(1)),
    expr('forwardFill', x.forwardFill(), `last_value(x ignore nulls) over (${SO_FAR})`, X.forwardFill()),
    expr('backwardFill', x.backwardFill(), undefined, X.backwardFill()),
    expr('ewmMean', v.ewmMean({ alpha: 0.1 }), undefined, V.ewmMean(0.1)),
    expr('rank', x.rank(), undefined, X.rank('average')),
    expr('rank, dense', col('n').rank({ method: 'dense' }), 'dense_rank() over (order by n)', pl.col('n').rank('dense')),
    ...Object.entries(ROLLING).flatMap(rolling),
    expr('rollingMean of nulls', x.rollingMean(1000, { minSamples: 1 }), 'avg(x) over (rows 999 preceding)', X.rollingMean({ windowSize: 1000, minPeriods: 1 })),
    ...['skew', 'sorted'].flatMap((key) => [
      expr(`mean over ${key}`, v.mean().over(key), `avg(v) over (partition by ${key})`, V.mean().over(key)),
      expr(`cumSum over ${key}`, v.cumSum().over(key), `sum(v) over (partition by ${key} order by ts ${SO_FAR})`, V.cumSum().over(key)),
      expr(`shift over ${key}`, v.shift().over(key), `lag(v) over (partition by ${key} order by ts)`, V.shift(1).over(key)),
      expr(`rank over ${key}`, v.rank({ method: 'min' }).over(key), `rank() over (partition by ${key} order by v)`, V.rank('min').over(key)),
    ]),
    expr('shift over skew, orderBy', col('n').shift().over('skew', { orderBy: ['v', 'ts'] }), 'lag(n) over (partition by skew order by v, ts)'),
    expr('forwardFill over skew', x.forwardFill().over('skew'), undefined, X.forwardFill().over('skew')),
    expr('rollingMeanBy over skew', v.rollingMeanBy('ts', '1h').over('skew'), `avg(v) over (partition by skew ${LAST_HOUR})`),
    expr('scan over skew', v.scan(0, (a: number, b: number) => a + b, { returnType: types.float64 }).over('skew'), undefined, V.cumSum().over('skew')),
    frame('tsWithColumns', 'ts v', (t) => t.tsWithColumns([v.cumSum()], { indexCol: 'ts', lookback: '3d' }).filter(ts.gte(date('2024-01-01'))), undefined, (t) => t.withColumns(V.cumSum())),
    frame('groupByDynamic', 'ts v', (t) => t.groupByDynamic('ts', { every: '1m' }).agg(v.sum()), `select date_trunc('minute', ts), sum(v) from t group by 1 order by 1`, (t) => t.groupByDynamic({ indexColumn: 'ts', every: '1m' }).agg(V.sum())),
    frame('groupByDynamic, overlapping', 'ts v', (t) => t.groupByDynamic('ts', { every: '1m', period: '10m' }).agg(v.sum()), undefined, (t) => t.groupByDynamic({ indexColumn: 'ts', every: '1m', period: '10m' }).agg(V.sum())),
    frame('groupByDynamic by skew', 'ts skew v', (t) => t.groupByDynamic('ts', { every: '1d', groupBy: 'skew' }).agg(v.sum()), `select skew, date_trunc('day', ts), sum(v) from t group by 1, 2 order by 1, 2`),
    asof('backward', '>='), asof('forward', '<='), asof('nearest'),
    frame('filteredJoinAsof by skew', 'ts skew v u', (t, u) => t.filteredJoinAsof(u.drop('stop'), { on: 'ts', by: 'skew' }), 'select t.*, z from t asof left join u on t.skew = u.skew and t.ts >= u.ts', (t, u) => t.joinAsof(u.drop('stop'), { on: 'ts', by: 'skew' })),
    ...(['latest', 'all'] as const).map((matches) => frame(`joinBetween ${matches}`, 'ts v u', (t, u) => t.joinBetween(u.select(ts.alias('begin'), 'stop', 'z'), { on: 'ts', start: 'begin', end: 'stop', how: 'inner', matches }).select('v', 'z'), 'select v, z from t asof join u on t.ts >= u.ts where t.ts <= stop')),
    frame('cache, cold', 'ts v x', (t) => t.cache({ orderBy: 'ts' }), 'from t order by ts'),
    frame('debug', 'ts v', (t) => t.debug(() => {}).filter(v.gt(0.5)), 'from t where v > 0.5', (t) => t.filter(V.gt(0.5))),
    {
      name: 'cache, warm', reads: 'ts v x',
      async prepare(setting) {
        const cached = setting.ours[0].cache({ orderBy: 'ts' })
        await cached.collect()
        return fieldOf(setting, { ours: () => cached.filter(v.gt(0.5)), sql: setting.sql('from t where v > 0.5'), polars: () => setting.polars[0].lazy().filter(V.gt(0.5)) })
      },
    },
  ],
}
