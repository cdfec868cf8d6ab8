// Arithmetic, logic, casts and whole-column aggregates, on columns that are mostly null.

import {
  arctan2,
  coalesce,
  col,
  corr,
  cov,
  len,
  lit,
  maxHorizontal,
  minHorizontal,
  struct,
  sumHorizontal,
  types,
  when,
} from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { expr, frame, mostlyNull, type Shape, uniform } from '../cases.js'

const [x, y, n, dense, whole, money, flag] = [
  col('x'),
  col('y'),
  col('n'),
  col('dense'),
  col('whole'),
  col('money'),
  col('flag'),
]
const [X, Y, N, DENSE, WHOLE, MONEY, FLAG] = [
  pl.col('x'),
  pl.col('y'),
  pl.col('n'),
  pl.col('dense'),
  pl.col('whole'),
  pl.col('money'),
  pl.col('flag'),
]
const members = Array.from({ length: 1000 }, (_, i) => i * 37)
const float = { returnType: types.float64 }
const plus = (a: number, b: number) => a + b
const twice = (value: number) => value * 2

/** A function of one float, with its name in SQL. */
const maths = (name: string, sql = name) => expr(name, x[name as 'sin'](), `${sql}(x)`, X[name as 'sin']?.())
const aggregate = (name: string, sql = name) => expr(name, x[name as 'sum'](), `${sql}(x)`, X[name as 'sum']())

/** Peers call no JS per value at any speed, so they hand over the values and a plain loop does the rest. */
const loop = (reduce: (values: Float64Array) => Float64Array) => (t: pl.LazyDataFrame) =>
  pl.DataFrame([pl.Series('result', reduce(t.collectSync().getColumn('dense').toTypedArray()))]).lazy()
function runningSum(values: Float64Array) {
  for (let i = 1; i < values.length; i++) values[i]! += values[i - 1]!
  return values
}

export const numbers: Shape = {
  name: 'numbers',
  columns: () => ({
    x: mostlyNull(uniform(1), 1),
    y: mostlyNull(uniform(2), 1),
    n: mostlyNull(`${randomBelow(100_000, 3)}::bigint`, 3),
    money: mostlyNull(`(${randomBelow(1e8, 4)} / 100)::decimal(15, 2)`, 4),
    flag: mostlyNull(`${uniform(5)} < 0.5`, 5),
    dense: uniform(6),
    whole: `1 + ${randomBelow(1e6, 7)}::bigint`,
  }),
  // biome-ignore format: one case on each line
  cases: [
    expr('add', x.add(y), 'x + y', X.add(Y)),
    expr('sub of integers', whole.sub(n), 'whole - n', WHOLE.sub(N)),
    expr('mul of integers', whole.mul(n), 'whole * n', WHOLE.mul(N)),
    expr('div', x.div(dense), 'x / dense', X.div(DENSE)),
    expr('floorDiv', whole.floorDiv(7), 'whole // 7', WHOLE.div(pl.lit(7).cast(pl.Int64))),
    expr('mod', n.mod(whole), 'n % whole', N.modulo(WHOLE)),
    expr('mod of floats', dense.mod(0.125), 'dense % 0.125', DENSE.modulo(0.125)),
    expr('neg', n.neg(), '-n'),
    expr('round', dense.round(2), 'round_even(dense, 2)', DENSE.round(2, 'halftoeven')),
    expr('pow', x.pow(2.5), 'pow(x, 2.5)', X.pow(2.5)),
    expr('pow of integers', whole.pow(2), 'whole * whole', WHOLE.pow(2)),
    ...['abs', 'sign', 'floor', 'ceil', 'sqrt', 'cbrt', 'exp', 'log10', 'sin', 'cos', 'tan', 'sinh', 'cosh', 'tanh'].map((name) => maths(name)),
    maths('log', 'ln'), maths('arcsin', 'asin'), maths('arccos', 'acos'), maths('arctan', 'atan'),
    maths('isNan', 'isnan'), maths('isFinite', 'isfinite'), maths('isInfinite', 'isinf'),
    expr('exp, no nulls', dense.exp(), 'exp(dense)', DENSE.exp()),
    expr('log1p', x.log1p(), 'ln(1 + x)', X.add(1).log()),
    expr('arctan2', arctan2('y', 'x'), 'atan2(y, x)'),
    expr('clip', dense.clip(0.2, 0.8), 'least(greatest(dense, 0.2), 0.8)', DENSE.clip(0.2, 0.8)),
    expr('fillNan', x.fillNan(0), 'if(isnan(x), 0, x)', X.fillNan(0)),
    expr('fillNull', x.fillNull(0), 'coalesce(x, 0)', X.fillNull(0)),
    expr('coalesce', coalesce(x, y, dense), 'coalesce(x, y, dense)', X.fillNull(Y).fillNull(DENSE)),
    expr('when', when(flag).then(x).otherwise(dense), 'if(flag, x, dense)', pl.when(FLAG).then(X).otherwise(DENSE)),
    expr('when of strings', when(dense.gt(0.5)).then('größer').otherwise('kleiner'), `if(dense > 0.5, 'größer', 'kleiner')`, pl.when(DENSE.gt(0.5)).then(pl.lit('größer')).otherwise(pl.lit('kleiner'))),
    frame('lit', 'n', (t) => t.withColumns(lit('é').alias('c')), `select n, 'é' from t`, (t) => t.withColumns(pl.lit('é').alias('c'))),
    expr('minHorizontal', minHorizontal('x', 'y', 'dense'), 'least(x, y, dense)', pl.minHorizontal([X, Y, DENSE])),
    expr('maxHorizontal', maxHorizontal('x', 'y', 'dense'), 'greatest(x, y, dense)', pl.maxHorizontal([X, Y, DENSE])),
    expr('sumHorizontal', sumHorizontal('x', 'y', 'dense'), 'coalesce(x, 0) + coalesce(y, 0) + dense', pl.sumHorizontal([X, Y, DENSE])),
    expr('eq', n.eq(whole), 'n = whole', N.eq(WHOLE)),
    expr('neq', x.neq(y), 'x <> y', X.neq(Y)),
    expr('gt and lte', x.gt(0.2).and(dense.lte(0.7)), 'x > 0.2 and dense <= 0.7', X.gt(0.2).and(DENSE.ltEq(0.7))),
    expr('lt or gte', x.lt(0.2).or(n.gte(500)), 'x < 0.2 or n >= 500', X.lt(0.2).or(N.gtEq(500))),
    expr('gt of an integer and a float', whole.gt(dense), 'whole > dense', WHOLE.gt(DENSE)),
    expr('not', flag.not(), 'not flag', FLAG.not()),
    expr('xor', flag.xor(dense.gt(0.5)), 'flag <> (dense > 0.5)', FLAG.neq(DENSE.gt(0.5))),
    expr('eqMissing', x.eqMissing(y), 'x is not distinct from y'),
    expr('neqMissing', n.neqMissing(whole), 'n is distinct from whole'),
    expr('isBetween', x.isBetween(0.2, 0.4), 'x between 0.2 and 0.4', X.gtEq(0.2).and(X.ltEq(0.4))),
    expr('isIn 1000 values', whole.isIn(members), `whole in (${members})`, WHOLE.isIn(pl.lit(pl.Series('', members, pl.Int64)))),
    expr('isNull', x.isNull(), 'x is null', X.isNull()),
    expr('isNotNull', x.isNotNull(), 'x is not null', X.isNotNull()),
    expr('cast integer to float', n.cast(types.float64), 'n::double', N.cast(pl.Float64)),
    expr('cast float to integer', dense.mul(1e6).cast(types.int32), 'trunc(dense * 1e6)::int', DENSE.mul(1e6).cast(pl.Int32)),
    expr('cast to int16, not strict', whole.cast(types.int16, { strict: false }), 'try_cast(whole as smallint)', WHOLE.cast(pl.Int16, false)),
    expr('cast integer to string', whole.cast(types.string), 'whole::varchar', WHOLE.cast(pl.String)),
    expr('cast float to string', x.add(1).cast(types.string), '(x + 1)::varchar', X.add(1).cast(pl.String)),
    expr('cast decimal to string', money.cast(types.string), 'money::varchar', MONEY.cast(pl.String)),
    expr('cast decimal to float', money.cast(types.float64), 'money::double', MONEY.cast(pl.Float64)),
    expr('cast integer to decimal', whole.cast(types.decimal(18, 2)), 'whole::decimal(18, 2)'),
    expr('cast float to decimal', x.round(4).cast(types.decimal(18, 4)), 'x::decimal(18, 4)'),
    expr('add of decimals', money.add(money), 'money + money', MONEY.add(MONEY)),
    expr('mul of decimals', money.mul(money), 'money::decimal(30, 2) * money'),
    expr('div of decimals', money.div(whole), 'money / whole'),
    expr('round of decimals', money.round(1), 'round_even(money, 1)'),
    expr('sum of decimals', money.sum(), 'sum(money)', MONEY.sum()),
    ...['sum', 'mean', 'min', 'max', 'count', 'first', 'last', 'median'].map((name) => aggregate(name)),
    aggregate('std', 'stddev'), aggregate('var', 'variance'),
    frame('len', 'x', (t) => t.filter(x.gt(0.5)).select(len()), 'select count(*) from t where x > 0.5', (t) => t.filter(X.gt(0.5)).select(pl.len())),
    expr('nullCount', x.nullCount(), 'count(*) - count(x)', X.nullCount()),
    expr('nUnique', whole.nUnique(), 'count(distinct whole)', WHOLE.nUnique()),
    expr('product', x.div(1e6).add(1).product(), 'product(x / 1e6 + 1)', X.div(1e6).add(1).product()),
    expr('any', flag.any(), 'bool_or(flag)', FLAG.max()),
    expr('all', flag.all(), 'bool_and(flag)', FLAG.min()),
    expr('median, no nulls', dense.median(), 'median(dense)', DENSE.median()),
    expr('quantile', x.quantile(0.9, { interpolation: 'linear' }), 'quantile_cont(x, 0.9)'),
    expr('corr', corr('x', 'y'), 'corr(x, y)'),
    expr('cov', cov('x', 'y'), 'covar_samp(x, y)'),
    expr('topK', dense.topK(10), 'max(dense, 10)'),
    expr('bottomK', x.bottomK(10), 'min(x, 10)'),
    expr('filter in an aggregate', dense.filter(flag).sum(), 'coalesce(sum(dense) filter (flag), 0)', DENSE.filter(FLAG).sum()),
    frame('filter', 'x n money dense', (t) => t.filter(x.gt(0.5)), 'from t where x > 0.5', (t) => t.filter(X.gt(0.5))),
    frame('filterNoPushdown', 'x n flag dense', (t) => t.filterNoPushdown(dense.gt(0.5)), 'from t where dense > 0.5', (t) => t.filter(DENSE.gt(0.5))),
    frame('dropNulls', 'x n dense', (t) => t.dropNulls(), 'from t where x is not null and n is not null', (t) => t.dropNulls()),
    frame('withColumnsTopo', 'x dense', (t) => t.withColumnsTopo(x.add(dense).alias('a'), col('a').mul(2).alias('b')), 'select *, x + dense as a, a * 2 from t', (t) => t.withColumns(X.add(DENSE).alias('a')).withColumns(pl.col('a').mul(2).alias('b'))),
    frame('withRowIndex', 'x', (t) => t.withRowIndex(), 'select row_number() over () - 1, x from t', (t) => t.withRowIndex()),
    frame('drop, rename and pipe', 'x y n', (t) => t.pipe((f) => f.drop('y').rename({ x: 'z' })), 'select x as z, n from t', (t) => t.drop('y').rename({ x: 'z' })),
    frame('head', 'x n', (t) => t.head(100), 'from t limit 100', (t) => t.head(100)),
    frame('tail', 'x n', (t) => t.tail(100), undefined, (t) => t.tail(100)),
    frame('slice', 'x n', (t) => t.slice(333, 500), 'from t limit 500 offset 333', (t) => t.slice(333, 500)),
    frame('mapElements', 'dense', (t) => t.select(dense.mapElements(twice, float)), undefined, loop((values) => values.map(twice))),
    frame('mapBatches', 'dense', (t) => t.select(dense.mapBatches((v) => v.toArray().map(twice), float)), undefined, loop((values) => values.map(twice))),
    frame('mapBatches, elementwise', 'dense', (t) => t.select(dense.mapBatches((v) => v.toArray().map(twice), { ...float, elementwise: true })), undefined, loop((values) => values.map(twice))),
    frame('fold', 'dense', (t) => t.select(struct('dense').fold(0, plus, float)), undefined, loop((values) => runningSum(values).slice(-1))),
    frame('scan', 'dense', (t) => t.select(dense.scan(0, plus, float)), undefined, loop(runningSum)),
  ],
}
