import { createRequire } from 'node:module'
import type * as Api from '@duckdb/node-api'
import type * as Bindings from '@duckdb/node-bindings'
import { loadOptional } from '../optional.js'

/** The driver, and the bindings beneath it, which alone reach a vector's memory. */
export interface Driver {
  readonly api: typeof Api
  readonly bindings: typeof Bindings
}

const PACKAGE = '@duckdb/node-api'

export function loadDriver(): Promise<Driver> {
  return loadOptional(PACKAGE, 'Reading DuckDB', async () => {
    const api = await import('@duckdb/node-api')
    // The bindings are the driver's own dependency, so they are found from where it is installed.
    const require = createRequire(createRequire(import.meta.url).resolve(PACKAGE))
    return { api, bindings: require('@duckdb/node-bindings') }
  })
}
