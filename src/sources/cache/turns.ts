import { cancellation, throwIfCancelled } from '../../core/errors.js'

/** For each name, settles when the run whose turn it is has finished. Never rejects. */
const busy = new Map<unknown, Promise<unknown>>()

/** Runs one piece of work of a name at a time. Those that wait share neither its failure nor its signal. */
export async function inTurn<Value>(
  name: unknown,
  signal: AbortSignal | undefined,
  work: () => Promise<Value>,
): Promise<Value> {
  for (throwIfCancelled(signal); busy.has(name); throwIfCancelled(signal))
    await unlessCancelled(busy.get(name)!, signal)
  const working = work()
  const release = () => busy.delete(name)
  busy.set(name, working.then(release, release))
  return working
}

function unlessCancelled(wait: Promise<unknown>, signal: AbortSignal | undefined): Promise<unknown> {
  if (!signal) return wait
  return new Promise((resolve, reject) => {
    const cancel = () => reject(cancellation(signal))
    signal.addEventListener('abort', cancel, { once: true })
    wait.then(resolve).finally(() => signal.removeEventListener('abort', cancel))
  })
}
