// Filters, sorts, an as-of join and windows over trades.
import { col } from 'downdraft'
import pl from 'nodejs-polars'
import { type Engines, type Loaded, randomBelow } from '../engines.js'
import { price, type Question, ROWS, tableSql } from './question.js'

function* rowOperators({ ours, polars }: Loaded, quotes: Loaded): Generator<Question> {
  const numbers = ['time', 'symbol', 'size', 'price']
  const [narrow, theirs] = [() => ours.select(...numbers), () => polars.lazy().select(...numbers)]
  for (const percent of [1, 50, 99]) {
    yield {
      name: `filter: ${percent}% of the rows`,
      sql: `select ${numbers} from t where price < ${percent}`,
      ours: () => narrow().filter(col('price').lt(percent)),
      polars: () => theirs().filter(pl.col('price').lt(percent)),
      check: ['size', 'price'],
    }
  }
  const stringFilters = [
    [
      'equality',
      "note = 'order 1234 by 56'",
      col('note').eq('order 1234 by 56'),
      pl.col('note').eq(pl.lit('order 1234 by 56')),
    ],
    [
      'prefix',
      "starts_with(note, 'order 12')",
      col('note').str.startsWith('order 12'),
      pl.col('note').str.startsWith('order 12'),
    ],
    [
      'substring',
      "contains(note, '77 by')",
      col('note').str.contains('77 by'),
      pl.col('note').str.contains('77 by', true),
    ],
  ] as const
  for (const [name, sql, mine, other] of stringFilters) {
    yield {
      name: `string filter: ${name}`,
      sql: `select time, note from t where ${sql} or time = 0`,
      ours: () => ours.filter(mine.or(col('time').eq(0))).select('time', 'note'),
      polars: () =>
        polars
          .lazy()
          .filter(other.or(pl.col('time').eq(0)))
          .select('time', 'note'),
      check: ['time'],
    }
  }
  yield {
    name: 'sort: one float key',
    sql: `select ${numbers} from t order by price nulls last`,
    ours: () => narrow().sort('price', { nullsLast: true }),
    polars: () => theirs().sort('price', false, true),
    check: ['price'],
    firstRows: ROWS / 10,
  }
  yield {
    name: 'sort: two integer keys',
    sql: `select ${numbers} from t order by symbol nulls last, size nulls last`,
    ours: () => narrow().sort(['symbol', 'size'], { nullsLast: true }),
    polars: () => theirs().sort(['symbol', 'size'], false, true),
    check: ['symbol', 'size'],
    firstRows: (ROWS / 7) | 0,
  }
  yield {
    name: 'top 100',
    sql: `select ${numbers} from t order by price desc nulls last limit 100`,
    ours: () => narrow().sort('price', { descending: true, nullsLast: true }).head(100),
    polars: () => theirs().sort('price', true, true).head(100),
    check: ['price'],
  }
  yield {
    name: 'as-of join by symbol',
    sql: `select t.time, t.symbol, size, price, bid from t asof left join quotes q on t.symbol = q.symbol and t.time >= q.time`,
    ours: () => narrow().joinAsof(quotes.ours, { on: 'time', by: 'symbol' }),
    polars: () => theirs().joinAsof(quotes.polars.lazy(), { on: 'time', by: 'symbol' }),
    check: ['price', 'bid'],
  }
  yield {
    name: 'window: rolling mean of 100 rows',
    sql: 'select time, avg(price) over (rows 99 preceding) as price from t',
    ours: () => ours.select('time', col('price').rollingMean(100, { minSamples: 1 })),
    polars: () => polars.lazy().select('time', pl.col('price').rollingMean({ windowSize: 100, minPeriods: 1 })),
    check: ['price'],
  }
  yield {
    name: 'window: running sum by symbol',
    sql: `select time, case when size is not null then sum(size) over (partition by symbol order by time rows unbounded preceding) end as size from t`,
    ours: () => ours.select('time', col('size').cumSum().over('symbol')),
    polars: () => polars.lazy().select('time', pl.col('size').cumSum().over('symbol')),
    check: ['size'],
  }
  yield {
    name: 'window: rank by symbol',
    sql: `select time, case when price is not null then rank() over (partition by symbol order by price nulls last) end as price from t`,
    ours: () => ours.select('time', col('price').rank({ method: 'min' }).over('symbol')),
    polars: () => polars.lazy().select('time', pl.col('price').rank('min').over('symbol')),
    check: ['price'],
  }
}

export async function* rowCases(engines: Engines, nulls: boolean) {
  const note = `'order ' || ${randomBelow(1e6, 43)} || ' by ' || ${randomBelow(100, 44)}`
  const trades = tableSql(
    ROWS,
    nulls,
    { size: `${randomBelow(10_000, 41)}::bigint`, price: price(42), note },
    { time: 'i * 3', symbol: randomBelow(1000, 40) },
  )
  const quotes = tableSql(ROWS / 5, nulls, { bid: price(46) }, { time: 'i * 15 + 1', symbol: randomBelow(1000, 45) })
  yield* rowOperators(await engines.load('t', trades), await engines.load('quotes', quotes))
}
