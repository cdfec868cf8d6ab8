// When an in-memory string column is worth storing as a dictionary.

const MIN_ROWS = 256
/** Well below the size at which a `Map` refuses more entries. */
const MAX_ENTRIES = 1 << 23
const SAMPLES_PER_ROOT = 8

export function maxDictionarySize(rows: number): number {
  return rows < MIN_ROWS ? 0 : Math.min(rows >> 2, MAX_ENTRIES)
}

/** Different rows from all over a column, at uneven steps so that cyclic data cannot hide its repeats. */
export function sampleRows(rows: number): Int32Array {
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

/** Where each value occurs four times, a sample of that size is expected to hold 96 repeats, however long the column. */
export function showsRepeats(distinct: number, sampled: number): boolean {
  return sampled - distinct >= 48
}
