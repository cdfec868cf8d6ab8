import type { OperatorEntry } from '../query.js'
import columns from './columns.js'
import group from './group.js'
import history from './history.js'
import join from './join.js'
import rows from './rows.js'

export const operators: readonly OperatorEntry[] = [columns, group, history, join, rows].flatMap(Object.values)
