// Puts the same tables into the memory of downdraft, DuckDB and nodejs-polars.
import { mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fromArrow, type LazyFrame } from 'downdraft'
import pl from 'nodejs-polars'
import { openDuckdb } from '../test/support/duckdb.js'

/** Polars takes every core unless it is told otherwise before it loads. */
export const THREADS = Number(process.env.POLARS_MAX_THREADS ?? availableParallelism())

/** A table of DuckDB, as the other two hold it. */
export interface Loaded {
  readonly ours: LazyFrame
  readonly polars: pl.DataFrame
}

/** SQL for a whole number in [0, limit) from the row number `i`. With one hash, the low bits of two seeds correlate. */
export const randomBelow = (limit: number, seed: number) => `(hash(hash(i, ${seed})) % ${Math.ceil(limit)})::integer`

export async function openEngines() {
  const duckdb = await openDuckdb(THREADS)
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-bench-'))
  return {
    duckdb,
    /**
     * Makes a table from a query. Peers get the `categories` columns as ENUM and Categorical, their fastest form for
     * repeated strings; downdraft chooses an encoding by itself.
     */
    async load(name: string, select: string, categories: readonly string[] = []): Promise<Loaded> {
      const file = join(folder, `${name}.parquet`)
      await duckdb.connection.run(`copy (${select}) to '${file}'`)
      const casts: string[] = []
      for (const column of categories) {
        const values = `select distinct ${column} from '${file}' where ${column} is not null order by 1`
        await duckdb.connection.run(`create or replace type ${name}_${column} as enum (${values})`)
        casts.push(`${column}::${name}_${column} as ${column}`)
      }
      const replaced = casts.length > 0 ? `replace (${casts.join(', ')})` : ''
      await duckdb.connection.run(`create or replace table ${name} as select * ${replaced} from '${file}'`)
      const plain = pl.readParquet(file, { rechunk: true })
      const ours = (await fromArrow(plain.writeIPCStream()).collect()).lazy()
      rmSync(file)
      const polars = plain.withColumns(...categories.map((column) => pl.col(column).cast(pl.Categorical)))
      return { ours, polars }
    },
    close() {
      duckdb.close()
      rmSync(folder, { recursive: true })
    },
  }
}

export type Engines = Awaited<ReturnType<typeof openEngines>>
