import type { Batch } from '../core/column.js'
import { fail } from '../core/errors.js'
import type { RunOptions } from '../core/source.js'
import type { Job } from '../core/task.js'
import { flowOfJob } from './pipeline/flow.js'
import { Run } from './pipeline/run.js'

/** Runs a job outside any plan, as a sink does to encode. A result with a `tag` is given back as it is. */
export function runJob<Result extends Batch>(job: Job<Result>, { signal, threads }: RunOptions): AsyncIterable<Result> {
  const run = new Run(() => fail('INTERNAL', 'A job has no plan.'), { signal, threads })
  return run.stream(flowOfJob([], job)) as AsyncIterable<Result>
}
