import type { OperatorEntry } from '../query.js'
import columns from './columns.js'
import group from './group.js'
import history from './history.js'
import join from './join.js'
import reshape from './reshape.js'
import rows from './rows.js'
import timeWindows from './time-windows.js'
import timeline from './timeline.js'

export const operators: readonly OperatorEntry[] = [
  columns,
  group,
  history,
  join,
  reshape,
  timeline,
  rows,
  timeWindows,
].flatMap(Object.values)
