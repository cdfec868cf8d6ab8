import type { Allocator } from '../../core/allocator.js'
import { type Column, fixedColumn, viewAs } from '../../core/column.js'
import { types } from '../../core/types.js'
import type { WindowFunctions } from '../../core/window-functions.js'
import { ascending, sortWithTies } from '../sort/order.js'
import type { Partitions } from './state.js'

/** Each row's place among the values of its partition, from 1. A null has none. */
export function ranks(
  column: Column,
  { groups, count }: Partitions,
  { method, descending }: WindowFunctions['rank'],
  memory: Allocator,
): Column {
  const { length, validity } = column
  const byPartition = count > 1 ? [ascending(fixedColumn(types.int32, groups))] : []
  const { rows, tied } = sortWithTies([...byPartition, { column, descending, nullsLast: true }], length, memory)
  if (method === 'ordinal') tied.fill(0)
  const floats = memory.allocate(Float64Array, length)
  const words = viewAs(Int32Array, floats)
  const [average, dense, last] = [method === 'average', method === 'dense', method === 'max']
  for (let start = 0, end = 0, group = -1, first = 0, distinct = 0; start < length; start = end) {
    for (end++; end < length && tied[end] === 1; ) end++
    if (groups[rows[start]!] !== group) {
      group = groups[rows[start]!]!
      first = start
      distinct = 0
    }
    const rank = dense ? ++distinct : last ? end - first : start + 1 - first
    for (let i = start; i < end; i++) {
      const row = rows[i]!
      if (average) floats[row] = rank + (end - start - 1) / 2
      else {
        words[row * 2] = rank
        words[row * 2 + 1] = 0
      }
    }
  }
  return average
    ? fixedColumn(types.float64, floats, validity)
    : fixedColumn(types.int64, viewAs(BigInt64Array, floats), validity)
}
