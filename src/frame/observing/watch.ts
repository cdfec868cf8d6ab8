import type { Batch } from '../../core/column.js'
import { type Failure, scanEvents, sinkEvents } from '../../core/diagnostics.js'
import type { Plan } from '../../core/plan.js'
import type { RunOptions } from '../../core/source.js'
import { RunStats } from '../../executor/stats.js'
import { type Counted, Meter } from './meter.js'

/** Under this key, a writing call hands its meter to the query whose rows it writes. */
const METER = Symbol('meter')
type Metered = RunOptions & { readonly [METER]?: Meter | undefined }

/** The options for a query that only serves another, such as one that fills a cache. It reports no progress. */
export function unwatched<Options extends RunOptions>(options: Options): Options {
  return options.onProgress || METER in options ? { ...options, onProgress: undefined, [METER]: undefined } : options
}

export const isWatched = (options: Metered): boolean =>
  options.onProgress !== undefined || options[METER] !== undefined || scanEvents.hasSubscribers

/** Runs a query, reports its progress, and sees that each of its scans publishes an outcome. */
export async function* watchQuery(
  plan: Plan,
  options: Metered,
  run: (options: RunOptions, stats: RunStats) => AsyncIterable<Batch>,
  stats = new RunStats(),
): AsyncGenerator<Batch> {
  const own = options.onProgress && new Meter(options.onProgress)
  const meter = own ?? (options[METER]?.wantsQuery ? options[METER] : undefined)
  meter?.follow(plan, stats)
  let failure: Failure | undefined
  let isWhole = false
  try {
    for await (const batch of run(unwatched(options), stats)) {
      meter?.countOutput(batch)
      yield batch
    }
    isWhole = true
  } catch (error) {
    failure = { error }
    throw error
  } finally {
    for (const scan of stats.scans.values()) scan.close(failure)
    own?.finish(failure ? 'failed' : isWhole ? 'done' : 'stopped')
  }
}

/** A URL's user, password and parameters may all be secrets. */
const publicName = (target: string): string =>
  /^[a-z][a-z\d+.-]+:\/\//i.test(target) ? target.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '') : target

/**
 * Runs a writing call, with its progress and its events. Only queries that run with the options that `write` is given
 * can count. Where none runs, the result's `rows` do.
 */
export async function watchSink<Options extends RunOptions, Result>(
  sink: string,
  target: string,
  options: Options,
  write: (options: Options) => Promise<Result>,
  counts?: Counted,
): Promise<Result> {
  if (options.onProgress === undefined && !sinkEvents.hasSubscribers) return write(options)
  const publish = sinkEvents.start({ sink, target: publicName(String(target)) })
  const meter = new Meter(options.onProgress, counts)
  try {
    const result = await write({ ...unwatched(options), [METER]: meter })
    if (!meter.hasQuery) meter.countUnseen((result as { rows?: number }).rows ?? 0)
    meter.finish('done')
    publish({ ...meter.output, ms: meter.ms, result })
    return result
  } catch (error) {
    meter.finish('failed')
    publish({ ...meter.output, ms: meter.ms }, { error })
    throw error
  }
}
