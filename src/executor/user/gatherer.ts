import { heap } from '../../core/allocator.js'
import { type Batch, type Column, type FixedColumn, fixedColumn } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import type { Expr } from '../../core/expr.js'
import { take, takeInt32 } from '../../core/take.js'
import { types } from '../../core/types.js'
import type { Groups, UserCall, WholeColumn } from '../../core/user-function.js'
import { bucketRows } from '../buckets.js'
import type { Run } from '../pipeline/run.js'
import { invert } from '../sort/order.js'
import { namesOf, selectRows } from './inputs.js'

/** A call that has a result only once it has seen all rows: a value for each group, or for each row. */
export interface Gatherer {
  update(args: Batch, groups: Groups): void
  finish(count: number): Column | Promise<Column>
}

export function startGatherer({ user, args, filter }: UserCall, run: Run): Gatherer {
  const gatherer = user.kind === 'fold' ? user.start(namesOf(args)) : wholeGroups(user as WholeColumn, args, run)
  if (filter === undefined) return gatherer
  return {
    update(inputs, { groups, count }) {
      const { values, rows } = selectRows(inputs)
      gatherer.update(values, { groups: groups && takeInt32(groups, rows), count })
    },
    finish: gatherer.finish,
  }
}

export function joinGroups(parts: readonly Int32Array[]): Int32Array {
  const columns = parts.map((part) => fixedColumn(types.int32, part))
  return (concatColumns(types.int32, columns) as FixedColumn).values as Int32Array
}

function wholeGroups(user: WholeColumn, args: readonly Expr[], run: Run): Gatherer {
  const parts: Column[] = []
  const groupParts: Int32Array[] = []
  return {
    update({ columns }, { groups }) {
      parts.push(columns[0]!)
      if (groups) groupParts.push(groups.slice())
    },
    async finish(count) {
      const calls = user.start(namesOf(args))
      const column = concatColumns(args[0]!.type, parts.splice(0))
      if (count === 1) {
        await calls.add(column)
        return calls.finish()
      }
      const { starts, rows } = bucketRows(joinGroups(groupParts), count, heap)
      for (let group = 0; group < count; group++) {
        await calls.add(take(column, rows.subarray(starts[group], starts[group + 1])))
        await run.breathe()
      }
      return user.returnsScalar ? calls.finish() : take(calls.finish(), invert(rows, 0, heap))
    },
  }
}
