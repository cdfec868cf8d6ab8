import type { Storage } from '../storage/storage.js'
import { failMissing } from './errors.js'
import { listLog, readCommit } from './log.js'
import { commitPath } from './paths.js'
import { Replay } from './replay.js'
import type { Snapshot } from './snapshot.js'

/** Which version to read. By default, the newest. */
export interface Travel {
  readonly version?: number | undefined
  /** In milliseconds since 1970: the newest version that was committed by then. */
  readonly timestamp?: number | undefined
}

/** Gives `undefined` where there is no table. `root` is a storage path without a slash at its end. */
export async function loadSnapshot(storage: Storage, root: string, travel: Travel = {}): Promise<Snapshot | undefined> {
  const version = travel.version ?? [...(await listLog(storage, root)).commits.keys()].at(-1)
  if (version === undefined) return undefined
  const replay = new Replay(root)
  for (let each = 0; each <= version; each++) {
    replay.apply((await readCommit(storage, root, each)) ?? failMissing(commitPath(root, each)))
  }
  return replay.finish(version)
}
