import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { changedFile, shortFile } from '../../connectors/storage/errors.js'
import { versionOf } from '../../connectors/storage/local.js'
import { diskError } from '../../connectors/storage/local-errors.js'
import type { FileInfo } from '../../connectors/storage/storage.js'
import { DowndraftError } from '../../core/errors.js'

const MAX_READ_BYTES = 2 ** 30

/**
 * Fills `target` with a local file's bytes from `start` on, for a task on any thread. The file must still have its
 * version. It is not held open between calls, since a task that is stopped early may never be resumed.
 */
export function readLocal(
  { path, version }: Pick<FileInfo, 'path' | 'version'>,
  start: number,
  target: Uint8Array,
): Uint8Array {
  let descriptor: number | undefined
  try {
    descriptor = openSync(path, 'r')
    let at = 0
    for (let count = -1; at < target.length && count !== 0; at += count) {
      count = readSync(descriptor, target, at, Math.min(target.length - at, MAX_READ_BYTES), start + at)
    }
    if (version !== undefined && version !== versionOf(fstatSync(descriptor))) throw changedFile(path)
    if (at < target.length) throw shortFile(path, start + target.length)
    return target
  } catch (error) {
    throw error instanceof DowndraftError ? error : diskError('read', path, error)
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}
