import { randomUUID } from 'node:crypto'
import { openSync, unlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** Opens a new private file and removes its name, so that it goes with its descriptor however the process ends. */
export function openTemporaryFile(): number {
  const path = join(tmpdir(), `downdraft-${randomUUID()}`)
  const file = openSync(path, 'wx+', 0o600)
  unlinkSync(path)
  return file
}
