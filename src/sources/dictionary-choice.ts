// When an in-memory string column is worth storing as a dictionary.

const MIN_ROWS = 256
/** Well below the size at which a `Map` refuses more entries. */
const MAX_ENTRIES = 1 << 23
const SAMPLES_PER_ROOT = 8

/** Different rows from all over a column, at uneven steps so that cyclic data cannot hide its repeats. */
function sampleRows(rows: number): Int32Array {
  const sample = new Int32Array(Math.min(rows, Math.ceil(SAMPLES_PER_ROOT * Math.sqrt(rows))))
  const step = Math.floor(rows / sample.length)
  let state = 1
  for (let i = 0; i < sample.length; i++) {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0
    // Some samples are neighbours, so that short runs in sorted data show too.
    const jitter = Math.floor(((state >>> 8) / 2 ** 24) * step)
    sample[i] = i * step + (i % 16 === 0 ? step - 1 : i % 16 === 1 ? 0 : jitter)
  }
  return sample
}

/** Where each value occurs four times, a sample without nulls is expected to hold 96 repeats, however long the column. */
const MIN_REPEATS = 48

/**
 * The most entries with which a dictionary pays, or 0 where a sample shows too few repeats. Nulls are no repeats, since
 * they cost nothing either way. `valueAt` is asked for rising rows.
 */
export function dictionaryLimit(rows: number, valueAt: (row: number) => unknown): number {
  if (rows < MIN_ROWS) return 0
  const sample = sampleRows(rows)
  const values = Array.from(sample, valueAt).filter((value) => value !== null && value !== undefined)
  const share = values.length / sample.length
  const repeats = values.length - new Set(values).size
  return repeats < MIN_REPEATS * share ? 0 : Math.min(Math.floor((rows * share) / 4), MAX_ENTRIES)
}
