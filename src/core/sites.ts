import type { Table } from './source.js'

/** Whether a table's rows must be fetched from a server. Only a table in memory can be sampled without I/O. */
export const isRemote = (table: Table): boolean => table.sample === undefined && !table.readsFiles
