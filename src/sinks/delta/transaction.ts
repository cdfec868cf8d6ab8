import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Action, AddFile, RemoveFile } from '../../connectors/delta/actions.js'
import { loadSnapshot } from '../../connectors/delta/load.js'
import { readCommit } from '../../connectors/delta/log.js'
import { commitPath, fileKey } from '../../connectors/delta/paths.js'
import type { Snapshot } from '../../connectors/delta/snapshot.js'
import { DAY_MS } from '../../core/calendar.js'
import { DowndraftError, fail, messageOf, throwIfCancelled } from '../../core/errors.js'
import { checkpointIfDue } from './checkpoint.js'
import { DataFiles } from './data-files.js'
import type { CompactDeltaResult } from './options.js'
import type { Target } from './schema.js'
import type { DeltaTable } from './table.js'

/** A vacuum leaves younger files that the log does not name, since a writer may be about to commit them. */
export const UNCOMMITTED_FILE_LIFE_MS = 7 * DAY_MS
/** The day between the two allows for clocks that differ. */
const LONGEST_CALL_MS = UNCOMMITTED_FILE_LIFE_MS - DAY_MS
const MAX_PLANS = 50
const MAX_RACES = 1000
const MAX_PAUSE_MS = 200

/** What a call does to one version of a table. */
export interface Change<Counts> {
  readonly target: Target
  readonly operation: 'WRITE' | 'MERGE' | 'OPTIMIZE'
  readonly parameters: Readonly<Record<string, string>>
  readonly added: readonly AddFile[]
  readonly removed: readonly AddFile[]
  /** The files whose rows the change depends on. */
  readonly read: readonly AddFile[]
  /** Whether it would have read a file that someone else has added since. Left out where it reads nothing. */
  readonly wouldRead?: ((file: AddFile) => boolean) | undefined
  readonly counts: Counts
}

/** Gives `undefined` where it needs a newer version to work on. */
export type Planner<Counts> = (snapshot: Snapshot | undefined, files: DataFiles) => Promise<Change<Counts> | undefined>

/** Runs work that reads a version's files. It gives `undefined` where one has since been replaced and vacuumed. */
export async function unlessVacuumed<Result>(
  { storage, root }: DeltaTable,
  files: readonly AddFile[],
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof DowndraftError && error.code.startsWith('SOURCE_'))) throw error
    const live = new Set((await loadSnapshot(storage, root))?.files.map((file) => fileKey(root, file)))
    if (files.every((file) => live.has(fileKey(root, file)))) throw error
    return undefined
  }
}

export function unchanged<Counts>(snapshot: Snapshot, counts: Counts): Change<Counts> {
  const target = { ...snapshot, schemaActions: [] }
  return { target, operation: 'WRITE', parameters: {}, added: [], removed: [], read: [], counts }
}

export function failConflict(root: string, problem: string): never {
  const message = `Nothing was written to the Delta table "${root}", because ${problem}. Run the call again.`
  throw new DowndraftError(message, { code: 'CONFLICT', retryable: true })
}

function actionsOf(change: Change<unknown>, txnId: string): Action[] {
  const { target, operation, parameters, added, removed, wouldRead } = change
  const timestamp = Date.now()
  const dataChange = operation !== 'OPTIMIZE'
  const commitInfo = {
    timestamp,
    operation,
    operationParameters: parameters,
    readVersion: target.version < 0 ? undefined : target.version,
    isBlindAppend: removed.length === 0 && wouldRead === undefined,
    engineInfo: 'downdraft',
    txnId,
  }
  const removal = ({ path, partitionValues, size, deletionVector }: AddFile): RemoveFile => ({
    path,
    deletionTimestamp: timestamp,
    dataChange,
    extendedFileMetadata: true,
    partitionValues,
    size,
    ...(deletionVector && { deletionVector }),
  })
  return [
    { commitInfo },
    ...target.schemaActions,
    ...removed.map((file) => ({ remove: removal(file) })),
    ...added.map((file) => ({ add: { ...file, dataChange } })),
  ]
}

/** Tells whether an action of a commit that came first makes the change wrong. */
function conflictTest({ target, read, wouldRead }: Change<unknown>): (action: Action) => boolean {
  const readKeys = new Set(read.map((file) => fileKey(target.root, file)))
  return ({ protocol, metaData, add, remove }) =>
    Boolean(protocol || metaData || (add && wouldRead?.(add)) || (remove && readKeys.has(fileKey(target.root, remove))))
}

/** Random, so that writers who keep meeting drift apart. */
const pause = (losses: number): Promise<void> => sleep(Math.random() * Math.min(MAX_PAUSE_MS, 2 ** losses))

class Transaction {
  readonly files: DataFiles

  constructor(private readonly table: DeltaTable) {
    this.files = new DataFiles(table)
  }

  /** Gives the version that holds the change, or `undefined` where the change must be planned again. */
  async commit(change: Change<unknown>): Promise<number | undefined> {
    const { root, storage } = this.table
    const { target, added, removed } = change
    if (target.schemaActions.length + added.length + removed.length === 0) return target.version
    const conflicts = conflictTest(change)
    let version = target.version + 1
    for (let race = 0; race < MAX_RACES; race++) {
      if (race > 0) await pause(race)
      for (let won = await readCommit(storage, root, version); won; won = await readCommit(storage, root, ++version)) {
        if (won.some(conflicts)) return undefined
      }
      if (await this.create(version, change)) return version
    }
    return failConflict(root, `other writers came first ${MAX_RACES} times`)
  }

  private async create(version: number, change: Change<unknown>): Promise<boolean> {
    const { root, steadyStorage, options, openedMs } = this.table
    throwIfCancelled(options.signal)
    if (Date.now() - openedMs > LONGEST_CALL_MS) {
      fail(
        'LIMIT_EXCEEDED',
        `The write to "${root}" took over six days, so a vacuum may have its files. Write in parts.`,
      )
    }
    const txnId = randomUUID()
    const actions = actionsOf(change, txnId)
    const bytes = Buffer.concat(actions.map((action) => Buffer.from(`${JSON.stringify(action)}\n`)))
    const created = await steadyStorage.createIfAbsent(commitPath(root, version), bytes).catch(async (cause) => {
      const found = await readCommit(steadyStorage, root, version).catch(() => undefined)
      if (found) return found.some(({ commitInfo }) => commitInfo?.txnId === txnId)
      if (steadyStorage.isLocal) throw cause
      // The request may still arrive, so the files must stay and a blind retry could write the rows twice.
      this.files.keep(actions)
      return fail(
        'SINK_FAILED',
        `Version ${version} of the Delta table "${root}" was not confirmed. Before writing again, ` +
          `check that it is not there with the txnId ${txnId}. ${messageOf(cause)}`,
        cause,
      )
    })
    if (created) this.files.keep(actions)
    return created
  }
}

/** Rows that were computed from the table cannot be computed again here, so no later change to it may be passed over. */
async function checkRowsUnchanged({ root, storage, found }: DeltaTable, snapshot: Snapshot | undefined): Promise<void> {
  for (let version = (found?.version ?? -1) + 1; version <= (snapshot?.version ?? -1); version++) {
    const actions = await readCommit(storage, root, version)
    if (actions?.every(({ add, remove, metaData }) => !(add?.dataChange || remove?.dataChange || metaData))) continue
    failConflict(root, `the rows were computed from it and another writer has since committed version ${version}`)
  }
}

/**
 * Makes one commit or none. Where another writer's commit conflicts, the change is planned again on the new version.
 * `fromTable` says that the rows to write were read from this very table.
 */
export async function transact<Counts extends object>(
  table: DeltaTable,
  plan: Planner<Counts>,
  fromTable = false,
): Promise<Counts & CompactDeltaResult> {
  const { root, storage } = table
  const transaction = new Transaction(table)
  try {
    let snapshot = table.found
    for (let plans = 1; plans <= MAX_PLANS; plans++) {
      const change = await plan(snapshot, transaction.files)
      const whole = fromTable && change && { read: change.target.files, wouldRead: () => true }
      const version = change && (await transaction.commit({ ...change, ...whole }))
      if (change && version !== undefined) {
        const { target, added, removed, counts } = change
        if (version > target.version) await checkpointIfDue(table, target.metadata, version)
        return { ...counts, version, filesAdded: added.length, filesRemoved: removed.length }
      }
      await pause(plans + 3)
      snapshot = await loadSnapshot(storage, root)
      if (fromTable) await checkRowsUnchanged(table, snapshot)
    }
    return failConflict(root, `other writers changed the same rows ${MAX_PLANS} times`)
  } finally {
    await transaction.files.removeUncommitted()
  }
}
