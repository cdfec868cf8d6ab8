// Runs one job with default options: child.mjs JOB URL TABLE PATH. Plain JavaScript, so that no loader's memory is counted.
import { closeConnections, scanDb, scanParquet } from 'downdraft'

const [job, url, table, path] = process.argv.slice(2)

const JOBS = {
  'to-delta': () => scanDb({ table }, url).sinkDelta(path),
  'to-partitions': () => scanDb({ table }, url).sinkDelta(path, { partitionBy: 'symbol' }),
  'to-postgres': () => scanParquet(path).sinkDb(table, url),
}

const start = performance.now()
await JOBS[job]()
const ms = performance.now() - start
await closeConnections()
console.log(JSON.stringify({ ms, peak: process.resourceUsage().maxRSS * 1024 }))
