import { fail } from '../../core/errors.js'

let stopped: Int32Array | undefined

/** Names the flag by which the caller stops the job that this worker is about to run. */
export function watchStop(flag: Int32Array): void {
  stopped = flag
}

/** Lets work that cannot pause, such as one large sort, give up once nobody waits for it. */
export function throwIfStopped(): void {
  if (stopped !== undefined && Atomics.load(stopped, 0) !== 0) fail('CANCELLED', 'The query was stopped.')
}
