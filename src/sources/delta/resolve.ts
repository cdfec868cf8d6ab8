import { loadSnapshot, type Travel } from '../../connectors/delta/load.js'
import type { Snapshot } from '../../connectors/delta/snapshot.js'
import { storageFor } from '../../connectors/storage/index.js'
import { fail } from '../../core/errors.js'
import type { RunOptions, Table } from '../../core/source.js'
import { type SnapshotTableOptions, snapshotTable } from './table.js'

/** Scans of one table in one query share a snapshot, so that a commit cannot fall between them. */
const snapshotsByRun = new WeakMap<RunOptions, Map<string, Promise<Snapshot | undefined>>>()

export async function deltaTable(uri: string, options: Travel & SnapshotTableOptions, run: RunOptions): Promise<Table> {
  const { storage, path } = await storageFor(uri, options.storage, run.signal)
  const snapshots = snapshotsByRun.get(run) ?? new Map<string, Promise<Snapshot | undefined>>()
  snapshotsByRun.set(run, snapshots)
  const key = JSON.stringify([path, options.storage?.endpoint, options.version, options.timestamp])
  if (!snapshots.has(key)) snapshots.set(key, loadSnapshot(storage, path, options))
  const snapshot =
    (await snapshots.get(key)) ??
    fail('SOURCE_FAILED', `There is no Delta table at "${path}". Name the folder that holds its _delta_log.`)
  return snapshotTable(snapshot, options)
}
