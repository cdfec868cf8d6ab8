// Calendar functions on unordered times across 25 years, with and without a zone.

import { col, date, datetime, types } from 'downdraft'
import pl from 'nodejs-polars'
import { randomBelow } from '../../engines.js'
import { expr, mostlyNull, type Shape } from '../cases.js'

const [ts, rare, born] = [col('ts'), col('rare'), col('born')]
const [TS, RARE, BORN] = [pl.col('ts'), pl.col('rare'), pl.col('born')]
const moment = (seed: number) => `timestamp '2001-01-01' + to_microseconds(${randomBelow(8e8, seed)}::bigint * 1000003)`
const ZONE = 'America/New_York'
const [zoned, ZONED] = [rare.dt.convertTimeZone(ZONE), RARE.dt.replaceTimeZone('UTC').dt.convertTimeZone(ZONE)]
const inZone = `timezone('${ZONE}', timezone('UTC', rare))`
const part = (name: string, sql = name) =>
  expr(`dt.${name}`, ts.dt[name as 'year'](), `${sql}(ts)`, TS.dt[name as 'year']?.())
const UNITS = { Days: 864e8, Hours: 36e8, Minutes: 6e7, Seconds: 1e6, Milliseconds: 1e3, Microseconds: 1 }

export const time: Shape = {
  name: 'time',
  columns: () => ({
    ts: moment(1),
    rare: mostlyNull(moment(2), 2),
    born: `date '1930-01-01' + ${randomBelow(30_000, 3)}`,
  }),
  // biome-ignore format: one case on each line
  cases: [
    ...['year', 'isoYear', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'].map((name) => part(name)),
    part('weekday', 'isodow'), part('ordinalDay', 'dayofyear'),
    expr('dt.millisecond', ts.dt.millisecond(), 'millisecond(ts) % 1000'),
    expr('dt.microsecond', ts.dt.microsecond(), 'microsecond(ts) % 1000000'),
    expr('dt.nanosecond', ts.dt.nanosecond(), 'nanosecond(ts) % 1000000000', TS.dt.nanosecond()),
    expr('dt.year of dates', born.dt.year(), 'year(born)', BORN.dt.year()),
    expr('dt.date', ts.dt.date(), 'ts::date', TS.cast(pl.Date)),
    expr('dt.time', ts.dt.time(), 'ts::time', TS.cast(pl.Time)),
    expr('dt.epoch', ts.dt.epoch('ms'), 'epoch_us(ts) // 1000'),
    expr('dt.truncate to 15m', ts.dt.truncate('15m'), `time_bucket(interval 15 minute, ts)`, TS.dt.truncate('15m')),
    expr('dt.truncate to 1mo', ts.dt.truncate('1mo'), `date_trunc('month', ts)`, TS.dt.truncate('1mo')),
    expr('dt.round', ts.dt.round('1h'), `date_trunc('hour', ts + interval 30 minute)`, TS.dt.round('1h')),
    expr('dt.offsetBy', ts.dt.offsetBy('1mo'), 'ts + interval 1 month'),
    expr('add a duration', ts.add('90m'), 'ts + interval 90 minute'),
    expr('dt.monthStart', born.dt.monthStart(), `date_trunc('month', born)`, BORN.dt.truncate('1mo')),
    expr('dt.monthEnd', born.dt.monthEnd(), 'last_day(born)'),
    expr('dt.strftime', rare.dt.strftime('%d %B %Y, %H:%M'), `strftime(rare, '%d %B %Y, %H:%M')`, RARE.dt.strftime('%d %B %Y, %H:%M')),
    expr('cast date to string', born.cast(types.string), 'born::varchar', BORN.cast(pl.String)),
    expr('cast date to datetime', born.cast(types.datetime('us')), 'born::timestamp', BORN.cast(pl.Datetime('us'))),
    expr('isBetween literals', ts.isBetween(date('2005-01-01'), datetime('2010-01-01T12:00:00')), `ts between '2005-01-01' and '2010-01-01 12:00:00'`),
    expr('gt of a datetime and a date', ts.gt(born), 'ts > born', TS.gt(BORN)),
    expr('dt.convertTimeZone and hour', zoned.dt.hour(), `hour(${inZone})`, ZONED.dt.hour()),
    expr('dt.truncate in a zone', zoned.dt.truncate('1d').dt.epoch(), `epoch_us(timezone('${ZONE}', date_trunc('day', ${inZone})))`, ZONED.dt.truncate('1d').cast(pl.Int64)),
    expr('dt.replaceTimeZone', rare.dt.replaceTimeZone('Asia/Tokyo').dt.epoch(), `epoch_us(timezone('Asia/Tokyo', rare))`, RARE.dt.replaceTimeZone('Asia/Tokyo').cast(pl.Int64)),
    ...Object.entries(UNITS).map(([unit, micros]) => expr(`dt.total${unit}`, ts.sub(rare).dt[`total${unit}` as 'totalDays'](), `(epoch_us(ts) - epoch_us(rare)) // ${micros}`)),
    expr('dt.totalNanoseconds', ts.sub(rare).dt.totalNanoseconds(), '(epoch_us(ts) - epoch_us(rare)) * 1000'),
  ],
}
