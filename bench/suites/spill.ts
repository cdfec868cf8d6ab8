import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { agree, type Reading, type Suite } from '../harness.js'
import type { Measurement, QueryName } from '../spill/queries.js'

const LIMIT = 128e6
const ROW_BYTES = 36
const ROWS = Math.ceil((LIMIT * 10) / ROW_BYTES)
const RUNS = 3

async function inOwnProcess(script: string, ...args: (string | number)[]): Promise<string> {
  const path = fileURLToPath(new URL(`../spill/${script}.ts`, import.meta.url))
  return (await promisify(execFile)(process.execPath, ['--import', 'tsx', path, ...args.map(String)])).stdout
}

/** The best time and the worst growth of a few runs. */
async function measure(name: QueryName, path: string, memoryLimit: number): Promise<Measurement> {
  const runs: Measurement[] = []
  while (runs.length < RUNS) runs.push(JSON.parse(await inOwnProcess('child', name, path, memoryLimit)))
  return {
    ms: Math.min(...runs.map(({ ms }) => ms)),
    growth: Math.max(...runs.map(({ growth }) => growth)),
    answer: runs[0]!.answer,
  }
}

const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`

async function compare(name: QueryName, path: string): Promise<Reading[]> {
  const spilling = await measure(name, path, LIMIT)
  const growth = {
    label: `growth of ${megabytes(spilling.growth)} over the limit of ${megabytes(LIMIT)}`,
    ratio: spilling.growth / LIMIT,
  }
  if (name === 'scan') return [growth]
  const held = await measure(name, path, Infinity)
  if (!agree(spilling.answer, held.answer)) throw new Error(`The ${name} gives another answer when it spills.`)
  const label = `${spilling.ms.toFixed(0)} ms spilling over ${held.ms.toFixed(0)} ms in memory (${megabytes(held.growth)})`
  return [{ label, ratio: spilling.ms / held.ms, atMost: 3 }, growth]
}

const suite: Suite = async function* () {
  const directory = await mkdtemp(join(tmpdir(), 'downdraft-bench-'))
  try {
    const path = join(directory, 'rows.parquet')
    await inOwnProcess('data', path, ROWS)
    // The scan alone shows how much of the growth is the stream's and not the operator's.
    for (const name of ['scan', 'group-by', 'sort', 'join'] as const) {
      yield { name: `${name} of ten times the memory limit`, read: () => compare(name, path) }
    }
  } finally {
    await rm(directory, { recursive: true })
  }
}

export default suite
