import { fail } from '../core/errors.js'
import type { RunOptions } from '../core/source.js'
import { cacheResolver, type Upstream } from '../sources/cache/cache.js'
import { contentsOf } from './data-frame.js'
import { frameOf, type LazyFrame } from './lazy-frame.js'

/** The options of `cache`. */
export interface CacheOptions<Name extends string = string> {
  /** The column or columns that tell every row from the others. Rows come out in this order. */
  readonly orderBy: Name | readonly Name[]
}

export function cachedFrame<Row>(frame: LazyFrame<Row>, options: CacheOptions): LazyFrame<Row> {
  const key = [...new Set([options?.orderBy].flat())]
  if (key.length === 0 || key.some((name) => typeof name !== 'string')) {
    fail('INVALID_ARGUMENT', "cache needs the columns that identify a row, as in cache({ orderBy: 'id' }).")
  }
  const unknown = Object.keys(options).find((option) => option !== 'orderBy')
  if (unknown !== undefined) fail('INVALID_ARGUMENT', `cache has no option "${unknown}". It takes orderBy.`)

  const sorted = (frame as unknown as LazyFrame).sort(key)
  const passOn = ({ signal, threads, pushdown, optimize }: RunOptions) => ({ signal, threads, pushdown, optimize })
  const upstream: Upstream = {
    describe: (run) => columnsOf(sorted, passOn(run)),
    fetch: async (names, run) => contentsOf(await sorted.select(...names).collect(passOn(run))),
  }
  return frameOf<Row>(cacheResolver(upstream, key))
}
