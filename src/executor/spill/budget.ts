import type { SpillFile } from './file.js'

/** A thread holds a partition several times over: as it was read, as working space, and as results that wait. */
const COPIES_PER_THREAD = 8
const MAX_PARTITION_BYTES = 256 << 20
const MAX_SPLIT_BYTES = 8 << 20
/** However low the limit, a thread works on a split of narrow rows at once. */
const NARROW_ROW_BYTES = 32

/** The memory that the steps of one run share, and the files that they have opened for want of it. */
export class Budget {
  /** What the rows that are held in memory have left. */
  free: number
  readonly files = new Set<SpillFile>()
  /** The most that a thread should take in at once. */
  readonly partitionBytes: number
  /** How much of a file makes one unit of parallel work. */
  readonly splitBytes: number
  /** How much a thread may have finished with before it asks for a garbage collection. */
  readonly slackBytes: number

  constructor(limit: number, threads: number, splitRows: number) {
    this.free = limit
    const share = Math.max(limit / threads / COPIES_PER_THREAD, splitRows * NARROW_ROW_BYTES)
    this.partitionBytes = Math.min(share, MAX_PARTITION_BYTES)
    this.splitBytes = Math.min(share, MAX_SPLIT_BYTES)
    this.slackBytes = limit / (threads + 1) / 2
  }

  close(): void {
    for (const file of this.files) file.close()
    this.files.clear()
  }
}
