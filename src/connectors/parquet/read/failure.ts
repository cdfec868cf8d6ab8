import { DowndraftError, fail, messageOf } from '../../../core/errors.js'

/** For {@link namingFile} to report. */
export function corrupt(reason: string): never {
  throw new Error(reason)
}

/** Runs a step of decoding. Whatever goes wrong in it, also in a library, is reported with the file and column. */
export function namingFile<Result>(path: string, step: () => Result, column?: string): Result {
  try {
    return step()
  } catch (cause) {
    const place = `${column === undefined ? 'the' : `column "${column}" of the`} Parquet file "${path}"`
    if (cause instanceof DowndraftError) {
      const { code, retryable } = cause
      throw new DowndraftError(`Could not read ${place}. ${cause.message}`, { code, retryable, cause })
    }
    const advice = 'The file is truncated, corrupt or not Parquet. Restore it or leave it out.'
    return fail('SOURCE_FAILED', `Could not read ${place}: ${messageOf(cause)}. ${advice}`, cause)
  }
}
