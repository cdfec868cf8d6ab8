// What a slice costs, and what a second worker gains. Workers are processes of the built package, on one thread each.
import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { col, type DataFrame, date, type LazyFrame, lazyFrame, len, scanDelta, types } from 'downdraft'
import { executeOn } from 'downdraft/cluster'
import { Redis } from 'ioredis'
import { startRedis } from '../../test/support/servers/redis.js'
import { agree, type Reading, type Suite, seededRandom } from '../harness.js'

const DAYS = 366
const FIRST_DAY = 19_723
const ROWS = 6_000_000
const TARGET_MS = 20
const YEAR = col('day').isBetween(date('2024-01-01'), date('2024-12-31'))

function trades(rows: number): LazyFrame {
  const random = seededRandom(8)
  return lazyFrame({
    day: Int32Array.from({ length: rows }, (_, i) => FIRST_DAY + Math.floor((i * DAYS) / rows)),
    symbol: Int32Array.from({ length: rows }, () => Math.floor(random() * 500)),
    price: Float64Array.from({ length: rows }, () => 100 * random()),
  }).withColumns(col('day').cast(types.date)) as LazyFrame
}

async function redisCpuMs(redis: Redis): Promise<number> {
  const times = (await redis.info('cpu')).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)
  return 1000 * [...times].reduce((total, [, seconds]) => total + Number(seconds), 0)
}

const totalsOf = async (frame: LazyFrame) =>
  (await frame.select(len(), col('day').nUnique(), col('symbol').sum(), col('price').sum()).collect()).toRows()

/** The best of three runs, after one that warms up and is checked against `local`, for each of `units`. */
async function costOf(redis: Redis, frame: LazyFrame, local: LazyFrame, units: number, unit: string): Promise<number> {
  const totals = await totalsOf((await frame.collect({ threads: 1 })).lazy())
  if (!agree(totals, await totalsOf(local))) throw new Error('The workers give another answer.')
  const best = { wall: Infinity, redis: Infinity, caller: Infinity }
  for (let run = 0; run < 3; run++) {
    const [redisBefore, cpuBefore, start] = [await redisCpuMs(redis), process.cpuUsage(), performance.now()]
    await frame.collect({ threads: 1 })
    const [wall, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)]
    best.wall = Math.min(best.wall, wall / units)
    best.caller = Math.min(best.caller, (user + system) / 1000 / units)
    best.redis = Math.min(best.redis, ((await redisCpuMs(redis)) - redisBefore) / units)
  }
  const [wall, inRedis, caller] = Object.values(best).map((ms) => `${ms.toFixed(2)} ms`)
  console.log(`  For each ${unit}: ${wall} in all, ${inRedis} of Redis's CPU, ${caller} of the caller's`)
  return best.wall
}

const suite: Suite = async function* (wanted) {
  const server = await startRedis()
  if (!server) throw new Error('Install redis-server, or set DOWNDRAFT_REDIS_URL.')
  const redis = new Redis(server.url)
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  const children: ChildProcess[] = []

  async function withWorkers(count: number) {
    const queue = randomUUID()
    const flags = ['dist/downdraft-worker.js', '--queue', queue, '--path', folder, '--threads', '1']
    const env = { ...process.env, DOWNDRAFT_REDIS_URL: server!.url }
    for (let i = 0; i < count; i++) {
      children.push(spawn(process.execPath, flags, { env, stdio: ['ignore', 'pipe', 'inherit'] }))
      await once(children.at(-1)!.stdout!, 'data', { signal: AbortSignal.timeout(60_000) })
    }
    return (frame: LazyFrame, timeUnit: 'daily' | 'monthly') =>
      executeOn(frame, { redis: server!.url, queue, dateColumn: 'day', timeUnit })
  }

  try {
    const onOne = await withWorkers(1)
    yield {
      name: `cost of a slice: ${DAYS} slices of one row, each read from Delta`,
      async read(): Promise<Reading[]> {
        await trades(DAYS).sinkDelta(`${folder}/tiny`)
        const tiny = scanDelta(`${folder}/tiny`).filter(YEAR)
        const ms = await costOf(redis, onOne(tiny, 'daily'), tiny, DAYS, 'slice')
        return [{ label: `time for each slice over ${TARGET_MS} ms`, ratio: ms / TARGET_MS, atMost: 1 }]
      },
    }

    const [returning, scaling] = ['cost of returning rows through Redis', 'two workers: a rolling median of 6 M rows']
    if (!wanted.test(returning) && !wanted.test(scaling)) return
    const month = col('day').dt.month().alias('month')
    await trades(ROWS).withColumns(month).sinkDelta(`${folder}/trades`, { partitionBy: 'month' })
    const source = scanDelta(`${folder}/trades`).drop('month') as LazyFrame
    yield {
      name: returning,
      async read() {
        await costOf(redis, onOne(source.filter(YEAR), 'monthly'), source, (ROWS * 16) / 2 ** 20, 'MiB')
        return []
      },
    }

    const onTwo = await withWorkers(2)
    const query = source
      .withColumns(col('price').rollingMedianBy('day', '3d').over('symbol').alias('median'))
      .filter(YEAR)
      .groupBy('symbol')
      .agg(col('median').max())
    const answer = (result: unknown) => (result as DataFrame).toRows()
    const sorted = (frame: LazyFrame) => () => frame.sort('symbol').collect({ threads: 1 })
    yield {
      name: scaling,
      threads: 1,
      runs: 3,
      ours: { run: sorted(onTwo(query, 'monthly')), answer },
      peers: [
        { name: 'one worker', run: sorted(onOne(query, 'monthly')), answer, target: 1.7 },
        { name: 'one local thread', run: sorted(query), answer, slowAfterMs: 1000 },
      ],
    }
  } finally {
    for (const child of children) child.kill('SIGKILL')
    redis.disconnect()
    await server.stop()
    rmSync(folder, { recursive: true })
  }
}

export default suite
