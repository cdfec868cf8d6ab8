import type { Progress } from '../../core/progress.js'
import { formatBytes, formatCount, formatElapsed, formatRows } from '../../core/quantity-text.js'
import { checkInteger, checkOptions, checkString, invalid } from '../arguments.js'

/** The options of `progressBar`. */
export interface ProgressBarOptions {
  /** Stands at the start of the line. */
  readonly label?: string | undefined
  /** Where to write. By default, `process.stderr`. */
  readonly stream?:
    | {
        /** Takes each piece of output. */
        write(text: string): unknown
        /** Whether this is a terminal, on which the line can be redrawn. */
        readonly isTTY?: boolean
        /** The width of the terminal. */
        readonly columns?: number
      }
    | undefined
  /** The time between lines where the stream is no terminal. By default, 10 seconds. */
  readonly logEveryMs?: number | undefined
}

const BAR_CELLS = 20
const ERASE_REST = '\x1b[K'

/** Short of the end, since the total is an estimate and a sink has yet to commit. */
const shareOf = ({ rows, total, state }: Progress): number | undefined =>
  state === 'running' && total ? Math.min(rows / total, 0.99) : undefined

/** The most useful come first, since a narrow terminal drops the last. */
function factsOf(progress: Progress): string[] {
  const { rows, bytes, total, outputRows, ms, state } = progress
  const rest = [formatBytes(bytes), `${formatCount((rows * 1000) / Math.max(ms, 1))} rows/s`]
  if (state !== 'running') {
    const outcome = `${state === 'done' ? 'done in' : `${state} after`} ${formatElapsed(ms)}`
    return [outcome, `${formatRows(rows)} read`, `${formatCount(outputRows)} out`, ...rest]
  }
  const share = shareOf(progress)
  if (share === undefined) return [formatRows(rows), formatElapsed(ms), ...rest]
  const left = rows > 0 && rows < total! ? [`${formatElapsed((ms * (total! - rows)) / rows)} left`] : []
  const count = `${formatCount(rows)} of ${formatRows(total!)}`
  return [`${Math.floor(share * 100)}%`, count, ...left, ...rest, `${formatElapsed(ms)} so far`]
}

function barOf(share: number): string {
  const filled = Math.floor(share * BAR_CELLS)
  return '█'.repeat(filled) + '░'.repeat(BAR_CELLS - filled)
}

/** A line that wrapped could not be redrawn. */
function fitted(parts: readonly string[], width: number): string {
  const kept = [...parts]
  while (kept.length > 1 && kept.join('  ').length > width) kept.pop()
  return kept.join('  ').slice(0, width)
}

/**
 * A listener for `onProgress`. On a terminal it redraws one line. Elsewhere, as in a job's log, it writes a plain line
 * now and then, and one at the end.
 */
export function progressBar(options: ProgressBarOptions = {}): (progress: Progress) => void {
  checkOptions('progressBar', options, ['label', 'stream', 'logEveryMs'])
  const { label = '', stream = process.stderr, logEveryMs = 10_000 } = options
  const title = checkString('"label" of progressBar', label).replace(/\p{Cc}/gu, ' ')
  checkInteger('"logEveryMs" of progressBar', logEveryMs, 0)
  if (typeof stream?.write !== 'function') invalid('"stream" of progressBar', 'a writable stream', stream)
  let loggedAt = 0
  return (progress) => {
    const isLast = progress.state !== 'running'
    if (stream.isTTY) {
      const share = shareOf(progress)
      const parts = [title, share === undefined ? '' : barOf(share), ...factsOf(progress)].filter(Boolean)
      const line = isLast ? parts.join('  ') : fitted(parts, (stream.columns || 80) - 1)
      stream.write(`\r${line}${ERASE_REST}${isLast ? '\n' : ''}`)
    } else if (isLast || progress.ms - loggedAt >= logEveryMs) {
      loggedAt = isLast ? 0 : progress.ms
      stream.write(`${title && `${title}: `}${factsOf(progress).join(', ')}\n`)
    }
  }
}
