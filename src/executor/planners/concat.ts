import { fieldsIn } from '../../core/expr-tree.js'
import type { Concat, Plan } from '../../core/plan.js'
import { branchesOf } from '../../core/plan-tree.js'
import { flowOfStream } from '../pipeline/flow.js'
import type { Planner } from '../pipeline/run.js'
import { readAhead } from '../read-ahead.js'
import { projected } from './rowwise.js'

/** The rows that a branch reads, where that is known without running it. */
function rowsRead(branch: Plan): number | undefined {
  let node = branch
  while (node.kind === 'filter' || node.kind === 'project') node = node.input
  return node.kind === 'scan' ? node.table.estimatedRows : undefined
}

/** How many of the following branches may start while one is read. */
const LOOK_AHEAD = 4

/** Under a limit, a branch is opened only once those before it have ended, so that it may stay unread. */
export const planConcat: Planner<Concat> = (node, run) => {
  async function* batches() {
    for (const [i, { input, columns }] of branchesOf(node).entries()) {
      for (let next = i + 1; !node.limited && next <= i + LOOK_AHEAD && next < node.inputs.length; next++) {
        readAhead(node.inputs[next]!, node.inputs.slice(i, next), run)
      }
      const flow = await run.plan(input, fieldsIn(columns.map(({ expr }) => expr)))
      for await (const batch of run.stream(projected(flow, columns))) {
        run.options.stats?.add(node, batch.length, 0)
        yield batch
      }
    }
  }
  const rows = node.inputs.reduce((total, input) => total + (rowsRead(input) ?? Number.NaN), 0)
  return flowOfStream(node.fields, batches(), run.splitRows, rows || undefined)
}
