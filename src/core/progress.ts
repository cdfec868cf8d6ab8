/** How far a running or writing call has come. `rows`, `bytes`, `outputRows` and `ms` never fall. */
export interface Progress {
  /** The rows that the sources have delivered. */
  readonly rows: number
  /** Their size: as stored for files, and in memory for other sources. */
  readonly bytes: number
  /** About how many rows the sources will deliver in all, where each can tell. Never less than `rows`. */
  readonly total: number | undefined
  /** The rows of the result that have gone to the sink or the caller. */
  readonly outputRows: number
  /** The time since the call started. */
  readonly ms: number
  /** Every report but the last says `running`. A sink is `done` once it has committed, and a loop left early is `stopped`. */
  readonly state: 'running' | 'done' | 'stopped' | 'failed'
}
