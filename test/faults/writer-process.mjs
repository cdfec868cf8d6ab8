// A process that runs several writes at once, and prints their errors. With `stallAfter`, each source stalls once it has
// made that many batches, and the process says when all have.
import { pathToFileURL } from 'node:url'

const { bundle, jobs, stallAfter } = JSON.parse(process.argv[2])
const { defineSource, types } = await import(pathToFileURL(bundle))

// Past its limit on file sizes, a process gets this signal along with the error.
process.on('SIGXFSZ', () => {})

const ROWS = 50_000
let stalled = 0
async function* read() {
  for (let batch = 0; batch < 10; batch++) {
    if (batch === stallAfter) {
      if (++stalled === jobs.length) console.log('stalled')
      await new Promise(() => process.stdin.resume().on('end', process.exit))
    }
    const i = Float64Array.from({ length: ROWS }, (_, row) => batch * ROWS + row + Math.random() / 2)
    yield { i, k: Int32Array.from(i, (_, row) => row % 2) }
  }
}

const errors = jobs.map(async ({ sink, target, options }) => {
  const frame = defineSource({ name: 'rows', schema: { i: types.float64, k: types.int32 }, read })
  try {
    await frame[sink](...[target].flat(), { ...options, threads: 1 })
  } catch (error) {
    if (stallAfter) throw error
    return { code: error.code, message: error.message }
  }
})
console.log(JSON.stringify(await Promise.all(errors)))
