import { cpus, totalmem } from 'node:os'

/** One way to do a case's job. */
export interface Contender<Result = unknown> {
  readonly name: string
  /** The timed work. */
  run(): Result | Promise<Result>
  /** Reduces a result, untimed, to plain data that must agree with ours. Defaults to the result itself. */
  answer?(result: Result): unknown
}

export interface Peer<Result = unknown> extends Contender<Result> {
  /** The least acceptable ratio of the peer's time to ours: 2 is twice as fast, 0.8 is within 1.25×. */
  readonly target?: number
  /** The least acceptable geometric mean of that ratio over the suite. */
  readonly meanTarget?: number
  /** Printed beside the times: how the peer was run. */
  readonly note?: string
  /** Marks a lower bound that computes no answer. It is neither checked nor counted in the mean. */
  readonly floor?: boolean
  /** Where the run that is checked takes longer than this, it is the peer's only run. */
  readonly slowAfterMs?: number
}

export interface Case {
  readonly name: string
  /** How many threads every contender is given. */
  readonly threads: number
  /** Timed runs for each contender, after one that warms up and is checked. Defaults to 7. */
  readonly runs?: number
  readonly ours: Omit<Contender, 'name'>
  readonly peers: readonly Peer[]
}

/** A ratio with a ceiling, such as our memory over a peer's. */
export interface Reading {
  readonly label: string
  readonly ratio: number
  readonly atMost?: number
}

/** A case that takes its own measurements. */
export interface Gauge {
  readonly name: string
  read(): Promise<readonly Reading[]>
}

/**
 * The default export of a file in suites/. It sets up its data, yields its cases, and cleans up in `finally`.
 * It need not prepare a case whose name `wanted` does not match.
 */
export type Suite = (wanted: RegExp) => AsyncIterable<Case | Gauge>

/** The best times of a case, in milliseconds. */
export interface Comparison {
  readonly name: string
  readonly peer: Peer
  readonly ourTime: number
  readonly peerTime: number
  readonly ratio: number
}

/** Uniform numbers in [0, 1), the same for the same seed. */
export function seededRandom(seed: number): () => number {
  let state = seed
  return () => {
    state = (state + 0x9e3779b9) | 0
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b)
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35)
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32
  }
}

export function hardware(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
  return `${cpus().length} cores (${process.arch}, model ${cpus()[0]?.model}), ${memory}, Node ${process.version}`
}

/** Float sums differ in their last digits with the order of addition. Everything else must be equal. */
export function agree(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true
  if (typeof a === 'number' && typeof b === 'number') {
    return Number.isSafeInteger(a) && Number.isSafeInteger(b) ? a === b : Math.abs(a - b) <= 1e-9 * Math.abs(a)
  }
  if (a instanceof Date && b instanceof Date) return a.getTime() === b.getTime()
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false
  const entries = Object.entries(a)
  return entries.length === Object.keys(b).length && entries.every(([key, value]) => agree(value, Reflect.get(b, key)))
}

function answerOf(contender: Contender, result: unknown): unknown {
  return contender.answer ? contender.answer(result) : result
}

/** Gives the times of the peers that are too slow to run again. */
async function checkAnswers(ours: Contender, peers: readonly Peer[]): Promise<Map<Peer, number[]>> {
  const slow = new Map<Peer, number[]>()
  const expected = await answerOf(ours, await ours.run())
  if (expected === undefined) throw new Error('The case gives no answer to check.')
  for (const peer of peers) {
    const start = performance.now()
    const result = await peer.run()
    const ms = performance.now() - start
    if (ms > (peer.slowAfterMs ?? Infinity)) slow.set(peer, [ms])
    const answer = await answerOf(peer, result)
    if (peer.floor || agree(expected, answer)) continue
    throw new Error(`${peer.name} gives another answer.`, { cause: { ours: expected, theirs: answer } })
  }
  return slow
}

/** Contenders take turns, so that a noisy moment costs them all alike. */
async function time(contenders: readonly Contender[], runs: number): Promise<number[][]> {
  const times = contenders.map((): number[] => [])
  for (let run = 0; run < runs; run++) {
    for (const [index, contender] of contenders.entries()) {
      globalThis.gc?.()
      const start = performance.now()
      await contender.run()
      times[index]!.push(performance.now() - start)
    }
  }
  return times.map((samples) => samples.sort((a, b) => a - b))
}

function formatTimes(name: string, sorted: readonly number[]): string {
  const ms = (value: number) => `${value.toFixed(1).padStart(9)} ms`
  const median = (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2
  return `  ${name.padEnd(28)} best ${ms(sorted[0]!)}   median ${ms(median)}`
}

const verdict = (target: string, isMet: boolean) => `   target ${target}×: ${isMet ? 'met' : 'MISSED'}`
const atLeast = (ratio: number, target?: number) => (target ? verdict(String(target), ratio >= target) : '')

/** Checks and times a case, and prints a line for each contender. A ratio is the peer's best time over ours. */
export async function measure({ name, threads, runs = 7, peers, ...rest }: Case): Promise<Comparison[]> {
  console.log(`\n${name} (${threads} ${threads === 1 ? 'thread' : 'threads'}, ${runs} runs)`)
  const ours = { ...rest.ours, name: 'downdraft' }
  const slow = await checkAnswers(ours, peers)
  const [ourTimes, ...repeated] = await time([ours, ...peers.filter((peer) => !slow.has(peer))], runs)
  const peerTimes = peers.map((peer) => slow.get(peer) ?? repeated.shift()!)
  console.log(formatTimes(ours.name, ourTimes!))
  return peers.map((peer, index) => {
    const [ourTime, peerTime] = [ourTimes![0]!, peerTimes[index]![0]!]
    const ratio = peerTime / ourTime
    const notes = [peer.note, slow.has(peer) && 'run once'].filter(Boolean).join('; ')
    const remarks = atLeast(ratio, peer.target) + (notes && `   (${notes})`)
    console.log(`${formatTimes(peer.name, peerTimes[index]!)}   ${ratio.toFixed(2).padStart(6)}×${remarks}`)
    return { name, peer, ourTime, peerTime, ratio }
  })
}

export async function printGauge(gauge: Gauge): Promise<void> {
  console.log(`\n${gauge.name}`)
  for (const { label, ratio, atMost } of await gauge.read()) {
    const remark = atMost ? verdict(`at most ${atMost}`, ratio <= atMost) : ''
    console.log(`  ${label.padEnd(66)} ${ratio.toFixed(2).padStart(6)}×${remark}`)
  }
}

function printAgainst(rival: string, comparisons: readonly Comparison[], meanTarget?: number): void {
  const total = (of: (comparison: Comparison) => number) => comparisons.reduce((sum, each) => sum + of(each), 0)
  const mean = Math.exp(total(({ ratio }) => Math.log(ratio)) / comparisons.length)
  const lowest = comparisons.reduce((a, b) => (b.ratio < a.ratio ? b : a))
  const [ours, theirs] = [total(({ ourTime }) => ourTime), total(({ peerTime }) => peerTime)]
  console.log(
    `Geometric mean against ${rival}: ${mean.toFixed(2)}× (cases: ${comparisons.length})${atLeast(mean, meanTarget)}`,
  )
  console.log(
    `  lowest ${lowest.ratio.toFixed(2)}× (${lowest.name}); in total ${ours.toFixed(1)} ms against ${theirs.toFixed(1)} ms`,
  )
}

/** Takes the comparisons of each case. */
export function printSummary(cases: readonly (readonly Comparison[])[]): void {
  const isRival = ({ peer }: Comparison) => !peer.floor
  const rivals = cases.flat().filter(isRival)
  const names = new Set(rivals.map(({ peer }) => peer.name))
  console.log()
  for (const name of names) {
    const against = rivals.filter(({ peer }) => peer.name === name)
    printAgainst(name, against, against[0]!.peer.meanTarget)
  }
  const fastest = cases.flatMap((each) =>
    each
      .filter(isRival)
      .sort((a, b) => a.ratio - b.ratio)
      .slice(0, 1),
  )
  if (names.size > 1) printAgainst('the faster peer of each case', fastest)
  const targeted = cases.flat().filter(({ peer }) => peer.target)
  const met = targeted.filter(({ peer, ratio }) => ratio >= peer.target!)
  if (targeted.length > 0) console.log(`Targets met: ${met.length} of ${targeted.length}.`)
}
