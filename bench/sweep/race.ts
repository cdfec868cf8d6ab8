// Times the contenders of one case of the sweep, which has too many cases for the harness's seven runs of each.
import { setImmediate } from 'node:timers/promises'
import { agree, type Contender } from '../harness.js'

export interface Entrant<Result = never> extends Omit<Contender<Result>, 'run'> {
  run(): unknown
  /** Ends a run early, which then rejects. */
  interrupt?(): void
}

export interface Field {
  readonly ours: Omit<Entrant, 'name'>
  readonly peers: readonly Entrant[]
}

/** The least elapsed time and the least processor time of the runs, in milliseconds. */
export interface Timing {
  readonly name: string
  readonly wall: number
  readonly cpu: number
}

export interface Pace {
  /** Runs are repeated until they have taken this long, or number `runs`. */
  readonly budgetMs: number
  readonly runs: number
  /** Collects garbage between contenders, and checks the faster peer's answer only. */
  readonly isLarge: boolean
}

export const TARGET = 2
/** A peer is given at least this long before it is stopped for being slower than another. */
const GRACE_MS = 200

export const fastest = (timings: readonly Timing[], clock: 'wall' | 'cpu') =>
  timings.reduce((a, b) => (b[clock] < a[clock] ? b : a))

async function timed(entrant: Entrant, pace: Pace): Promise<Timing & { answer(): unknown }> {
  if (pace.isLarge) {
    globalThis.gc?.()
    // Native results are freed on the next turn of the event loop.
    await setImmediate()
  }
  let [wall, cpu, spent] = [Infinity, Infinity, 0]
  let result: unknown
  for (let run = 0; run < pace.runs && spent < pace.budgetMs; run++) {
    result = undefined
    const [usage, start] = [process.cpuUsage(), performance.now()]
    result = await entrant.run()
    const ms = performance.now() - start
    const { user, system } = process.cpuUsage(usage)
    wall = Math.min(wall, ms)
    cpu = Math.min(cpu, (user + system) / 1000)
    spent += ms
  }
  return { name: entrant.name, wall, cpu, answer: () => (entrant.answer ? entrant.answer(result as never) : result) }
}

/** Gives nothing for a peer that was stopped: it is not the faster one, so its time does not count. */
async function timedWithin(peer: Entrant, pace: Pace, limitMs: number) {
  if (!peer.interrupt || limitMs === Infinity) return timed(peer, pace)
  let wasStopped = false
  const run = async () => {
    const timer = setTimeout(() => {
      wasStopped = true
      peer.interrupt!()
    }, limitMs)
    try {
      return await peer.run()
    } finally {
      clearTimeout(timer)
    }
  }
  try {
    return await timed({ ...peer, run }, pace)
  } catch (error) {
    if (!wasStopped) throw error
  }
}

/** Fails if a peer gives another answer. */
export async function race(field: Field, pace: Pace): Promise<{ ours: Timing; peers: Timing[] }> {
  const entrant = { ...field.ours, name: 'downdraft' }
  const first = await timed(entrant, pace)
  const expected = await first.answer()
  const peers: Awaited<ReturnType<typeof timed>>[] = []
  for (const peer of field.peers) {
    const limitMs = pace.isLarge ? Math.min(...peers.map(({ wall }) => 2 * wall + GRACE_MS)) : Infinity
    const timing = await timedWithin(peer, pace, limitMs)
    if (timing) peers.push(timing)
  }
  const winner = fastest(peers, 'wall')
  for (const peer of peers.filter((each) => !pace.isLarge || each === winner)) {
    const answer = await peer.answer()
    if (agree(expected, answer)) continue
    const [ours, theirs] = [expected, answer].map((digest) => JSON.stringify(digest)?.slice(0, 300))
    throw new Error(`${peer.name} gives another answer: ${theirs} against our ${ours}.`)
  }
  // A first run also compiles kernels and starts threads, so a miss is confirmed before it is reported.
  const isMiss = first.wall > TARGET * winner.wall || first.cpu > TARGET * fastest(peers, 'cpu').cpu
  const runs = isMiss ? [first, await timed(entrant, pace)] : [first]
  return {
    ours: { name: entrant.name, wall: fastest(runs, 'wall').wall, cpu: fastest(runs, 'cpu').cpu },
    peers: peers.map(({ name, wall, cpu }) => ({ name, wall, cpu })),
  }
}
