// A process that writes many rows to a sink. With `killAfter`, it kills itself once it has made that many batches.
import { pathToFileURL } from 'node:url'

const { bundle, sink, target, options, killAfter } = JSON.parse(process.argv[2])
const { defineSource, types } = await import(pathToFileURL(bundle))

// Past its limit on file sizes, a process gets this signal along with the error.
process.on('SIGXFSZ', () => {})

const ROWS = 50_000
const frame = defineSource({
  name: 'rows',
  schema: { i: types.float64, k: types.int32 },
  async *read() {
    for (let batch = 0; batch < 10; batch++) {
      if (batch === killAfter) process.kill(process.pid, 'SIGKILL')
      const i = Float64Array.from({ length: ROWS }, Math.random)
      yield { i, k: Int32Array.from(i, (_, row) => row % 2) }
    }
  },
})
await frame[sink](target, { ...options, threads: 1 }).catch(({ code, message }) =>
  console.log(JSON.stringify({ code, message })),
)
