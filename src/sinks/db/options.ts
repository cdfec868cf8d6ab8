import type { RunOptions } from '../../core/source.js'

/** The options of `sinkDb`. */
export interface SinkDbOptions<Name extends string = string> extends RunOptions {
  /**
   * What to do where the table exists: fail (`error`, the default), add the rows (`append`), replace all of its rows
   * (`overwrite`), or replace those with the same keys and add the others (`upsert`). A missing table is created.
   */
  readonly mode?: 'error' | 'append' | 'overwrite' | 'upsert' | undefined
  /** The key columns of an upsert. */
  readonly on?: Name | readonly Name[] | undefined
}

/** What `sinkDb` did. */
export interface SinkDbResult {
  /** How many rows the query gave, all of which were written. */
  readonly rows: number
  /** Whether the table was created. */
  readonly created: boolean
  /** Whether the query ran as `INSERT ... SELECT`, so that no row left the database. */
  readonly inDatabase: boolean
}
