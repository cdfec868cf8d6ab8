import type { Worker } from 'node:worker_threads'
import { messageOf } from '../../core/errors.js'
import { Loans, type SessionLoans } from './loans.js'
import type { Answer, Closed, Command, Return } from './messages.js'

/** An idle worker ends after this long, which gives its memory back. */
const IDLE_MS = 30_000

/** A worker thread, which keeps the process alive only while someone waits for it. */
export class Thread {
  readonly #worker: Worker
  readonly #listeners = new Map<number, (answer: Answer) => void>()
  /** By session, until it has surely stopped. */
  readonly #loans = new Map<number, SessionLoans>()
  #idleTimer: NodeJS.Timeout | undefined
  #waiters = 0

  constructor(worker: Worker) {
    this.#worker = worker
    worker.on('message', (answer: Answer | Closed) => this.#receive(answer))
    worker.on('error', (error) => this.#lost(`failed: ${messageOf(error)}`, error))
    worker.on('exit', (code) => {
      this.#lost(`ended with code ${code}`, undefined)
      for (const session of this.#loans.keys()) this.#ended(session)
    })
    worker.unref()
  }

  get sessions(): number {
    return this.#listeners.size
  }

  get id(): number {
    return this.#worker.threadId
  }

  listen(session: number, listener: (answer: Answer) => void): void {
    clearTimeout(this.#idleTimer)
    this.#listeners.set(session, listener)
    this.#loans.set(session, new Set())
  }

  send(command: Command): void {
    const session = this.#loans.get(command.session)
    if (session !== undefined) loans.sent(command, session)
    this.#worker.postMessage(command)
  }

  giveBack(loan: number): void {
    this.#worker.postMessage({ kind: 'return', loan } satisfies Return)
  }

  close(session: number, working: boolean): void {
    if (!working) this.#ended(session)
    this.send({ kind: 'close', session, confirm: working })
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

  #receive(answer: Answer | Closed): void {
    if (answer.kind === 'closed') {
      this.#ended(answer.session)
    } else if (this.#listeners.has(answer.session)) {
      if (answer.kind === 'outputs') loans.received(answer.outputs, this.#loans.get(answer.session)!)
      this.#listeners.get(answer.session)!(answer)
    }
  }

  #ended(session: number): void {
    const held = this.#loans.get(session)
    this.#loans.delete(session)
    if (held !== undefined) loans.ended(held)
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

const loans = new Loans(({ thread: id, number }) => {
  for (const thread of threads) if (thread.id === id) thread.giveBack(number)
})

type Pool = (count: number) => Thread[]

async function importPool(): Promise<Pool> {
  const [{ Worker }, { default: source }] = await Promise.all([import('node:worker_threads'), import('#worker-source')])
  return (count) => {
    // The caller's flags may name loaders or an input type that do not apply to this script.
    while (threads.size < count) threads.add(new Thread(new Worker(source, { eval: true, execArgv: [] })))
    return [...threads].sort((a, b) => a.sessions - b.sessions).slice(0, count)
  }
}

/** Even a loaded module is resolved anew by each import, which under a loader such as tsx takes a millisecond. */
let pool: Promise<Pool> | undefined

/** Gives the function that picks the `count` least busy threads, starting those that are missing. */
export function loadPool(): Promise<Pool> {
  pool ??= importPool()
  return pool
}
