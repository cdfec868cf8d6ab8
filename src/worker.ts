// The entry of every worker thread.
import { parentPort } from 'node:worker_threads'
import { encodeCsv } from './connectors/csv/encode.js'
import { encodeJsonLines } from './connectors/json-lines.js'
import { encodeRowGroups } from './connectors/parquet/write/encode-task.js'
import { clusterPartitions } from './connectors/parquet/write/partition-task.js'
import type { Task } from './core/task.js'
import { registerTask } from './executor/tasks.js'
import { serve } from './executor/threads/serve.js'
import { parseCsv } from './sources/csv/task.js'
import { readNdjson } from './sources/ndjson/task.js'
import { readParquet } from './sources/parquet/task.js'

/** Every task that a source or a sink can ask for. */
const TASKS: readonly Task[] = [
  encodeCsv,
  parseCsv,
  clusterPartitions,
  encodeRowGroups,
  readParquet,
  encodeJsonLines,
  readNdjson,
]

for (const task of TASKS) registerTask(task)
serve(parentPort!)
