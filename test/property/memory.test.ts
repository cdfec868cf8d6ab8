import { checkRandomQueries } from './check.js'
import { memoryTable as table } from './memory.js'

await checkRandomQueries([
  { name: 'memory', table },
  { name: 'memory, not optimized', table, options: { optimize: false } },
  { name: 'memory, batch size 1', table, options: { batchSize: 1 } },
  { name: 'memory, spilling', table, options: { memoryLimit: 1, batchSize: 1 } },
])
