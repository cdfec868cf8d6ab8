import type { Worker } from 'node:worker_threads'
import { messageOf } from '../../core/errors.js'
import type { Answer, Command } from './messages.js'

/** An idle worker ends after this long, which gives its memory back. */
const IDLE_MS = 30_000

/** A worker thread, which keeps the process alive only while someone waits for it. */
export class Thread {
  readonly #worker: Worker
  readonly #listeners = new Map<number, (answer: Answer) => void>()
  #idleTimer: NodeJS.Timeout | undefined
  #waiters = 0

  constructor(worker: Worker) {
    this.#worker = worker
    worker.on('message', (answer: Answer) => this.#listeners.get(answer.session)?.(answer))
    worker.on('error', (error) => this.#lost(`failed: ${messageOf(error)}`, error))
    worker.on('exit', (code) => this.#lost(`ended with code ${code}`, undefined))
    worker.unref()
  }

  get sessions(): number {
    return this.#listeners.size
  }

  listen(session: number, listener: (answer: Answer) => void): void {
    clearTimeout(this.#idleTimer)
    this.#listeners.set(session, listener)
  }

  send(command: Command): void {
    this.#worker.postMessage(command)
  }

  close(session: number): void {
    this.send({ kind: 'close', session })
    this.#listeners.delete(session)
    if (this.#listeners.size > 0) return
    this.#idleTimer = setTimeout(() => {
      threads.delete(this)
      void this.#worker.terminate()
    }, IDLE_MS).unref()
  }

  /** Counts those who wait for an answer: 1 before waiting and -1 after. */
  hold(change: 1 | -1): void {
    this.#waiters += change
    if (this.#waiters > 0) this.#worker.ref()
    else this.#worker.unref()
  }

  #lost(how: string, cause: unknown): void {
    threads.delete(this)
    const message = `A worker thread ${how}. The query gave no result.`
    for (const [session, listener] of this.#listeners) {
      listener({ kind: 'failure', session, message, code: 'INTERNAL', retryable: true, cause })
    }
  }
}

const threads = new Set<Thread>()

/** Gives the function that picks the `count` least busy threads, starting those that are missing. */
export async function loadPool(): Promise<(count: number) => Thread[]> {
  const [{ Worker }, { default: source }] = await Promise.all([import('node:worker_threads'), import('#worker-source')])
  return (count) => {
    // The caller's flags may name loaders or an input type that do not apply to this script.
    while (threads.size < count) threads.add(new Thread(new Worker(source, { eval: true, execArgv: [] })))
    return [...threads].sort((a, b) => a.sessions - b.sessions).slice(0, count)
  }
}
