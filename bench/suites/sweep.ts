// Every operator, expression and way in or out, on a small and a large input of awkward shapes, beside the faster peer.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Engines, type Loaded, openEngines, THREADS } from '../engines.js'
import type { Gauge } from '../harness.js'
import { ROWS } from '../operators/question.js'
import type { Shape, SweepCase } from '../sweep/cases.js'
import { fastest, type Pace, race, TARGET } from '../sweep/race.js'
import { files, pieces } from '../sweep/shapes/files.js'
import { jsValues } from '../sweep/shapes/js-values.js'
import { keys } from '../sweep/shapes/keys.js'
import { nested } from '../sweep/shapes/nested.js'
import { numbers } from '../sweep/shapes/numbers.js'
import { series } from '../sweep/shapes/series.js'
import { encoded, text } from '../sweep/shapes/text.js'
import { time } from '../sweep/shapes/time.js'
import { wide } from '../sweep/shapes/wide.js'

const SHAPES = [numbers, keys, text, encoded, time, series, nested, wide, jsValues, files, pieces]
const SMALL_ROWS = 1000
const SIZES: Record<string, Pace> = {
  small: { budgetMs: 60, runs: 20, isLarge: false },
  large: { budgetMs: 150, runs: 3, isLarge: true },
}
/** Our runs of one case are cancelled after this long. */
const CASE_LIMIT_MS = 120_000

interface Tables {
  readonly engines: Engines
  readonly rows: number
  readonly names: readonly string[]
  readonly first: Loaded
  readonly second: Loaded
}

function namesIn(reads: string, names: readonly string[]): string[] {
  const words = new Set(reads.match(/\w+|\*$/g))
  return names.filter((name) => words.has(name) || words.has('*'))
}

async function load(engines: Engines, shape: Shape, rows: number, cases: readonly SweepCase[]): Promise<Tables> {
  const columns = shape.columns(rows)
  const read = new Set(cases.flatMap(({ reads }) => namesIn(reads, Object.keys(columns))))
  const names = Object.keys(columns).filter((name) => read.has(name))
  const select = `select ${names.map((name) => `${columns[name]} as ${name}`)} from range(${rows}) rows(i)`
  const first = await engines.load(
    'data',
    select,
    shape.categories?.filter((name) => read.has(name)),
  )
  const needsSecond = shape.second && cases.some(({ reads }) => /\bu\b/.test(reads))
  return { engines, rows, names, first, second: needsSecond ? await engines.load('u', shape.second!(rows)) : first }
}

async function run({ reads, prepare }: SweepCase, { engines, rows, names, first, second }: Tables, pace: Pace) {
  const columns = namesIn(reads, names)
  const isWhole = columns.length === names.length
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-sweep-'))
  try {
    const field = await prepare({
      engines,
      rows,
      folder,
      options: { threads: THREADS, signal: AbortSignal.timeout(CASE_LIMIT_MS) },
      ours: [isWhole ? first.ours : (await first.ours.select(...columns).collect()).lazy(), second.ours],
      polars: [first.polars.select(...columns), second.polars],
      sql: (query) => `with t as not materialized (select ${isWhole ? '*' : columns} from data) ${query}`,
    })
    return await race(field, pace)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export default async function* sweep(wanted: RegExp): AsyncIterable<Gauge> {
  console.log(`Here a ratio is our time over the faster peer's, on ${THREADS} threads each: lower is better.`)
  console.log(`Small is ${SMALL_ROWS} rows. Large is ${ROWS} rows or, for nested, wide and js, that many values.`)
  const misses: { ratio: number; line: string }[] = []
  for (const [size, pace] of Object.entries(SIZES)) {
    for (const shape of SHAPES) {
      const nameOf = ({ name }: SweepCase) => `${shape.name}: ${name}, ${size}`
      const cases = shape.cases.filter((each) => wanted.test(nameOf(each)))
      if (cases.length === 0) continue
      const rows = pace.isLarge ? Math.ceil(ROWS / (shape.valuesPerRow ?? 1)) : SMALL_ROWS
      const engines = await openEngines()
      // Loaded inside a case, so that a failure to load is reported like any other.
      let tables: Promise<Tables> | undefined
      const read = async (each: SweepCase) => {
        tables ??= load(engines, shape, rows, cases)
        const { ours, peers } = await run(each, await tables, pace)
        const [elapsed, processor] = (['wall', 'cpu'] as const).map((clock) => {
          const peer = fastest(peers, clock)
          const label = `${clock} ${ours[clock].toFixed(2)} ms against ${peer[clock].toFixed(2)} ms of ${peer.name}`
          return { label, ratio: ours[clock] / peer[clock] }
        })
        if (elapsed!.ratio > TARGET) misses.push({ ratio: elapsed!.ratio, line: `${nameOf(each)} (${elapsed!.label})` })
        return [{ ...elapsed!, atMost: TARGET }, processor!]
      }
      try {
        for (const each of cases) yield { name: nameOf(each), read: () => read(each) }
      } finally {
        engines.close()
      }
    }
  }
  console.log(`\nCases that take over ${TARGET}× the faster peer's time: ${misses.length}`)
  for (const { ratio, line } of misses.sort((a, b) => b.ratio - a.ratio)) {
    console.log(`  ${ratio.toFixed(1).padStart(7)}×  ${line}`)
  }
}
