import type { WindowCall } from '../../core/expr.js'
import type { Plan } from '../../core/plan.js'
import { descendInto, descendPlan } from '../../core/plan-tree.js'
import type { Rule } from '../rule.js'

/** A function that is not listed is taken to depend on the order of its rows. */
const IGNORES_ORDER: ReadonlySet<WindowCall['fn']> = new Set(['len', 'count', 'sum', 'mean', 'min', 'max'])

/**
 * Frees a scan from its table's order where no later step can tell, so that it may be split or wrapped.
 *
 * Sorts are stable and windows break ties by input order, so neither hides the order below it.
 */
export const releaseOrder: Rule = {
  name: 'release-order',
  apply: (plan) =>
    descendPlan<boolean>(plan, true, (node, matters) => {
      if (node.kind !== 'scan') return descendInto(node, mattersBelow(node, matters))
      const keepOrder = matters && node.table.ordered
      return descendInto(keepOrder === node.keepOrder ? node : { ...node, keepOrder }, [])
    }),
}

const dependOnOrder = (calls: readonly WindowCall[]) => calls.some(({ fn }) => !IGNORES_ORDER.has(fn))

function mattersBelow(node: Plan, matters: boolean): boolean[] {
  switch (node.kind) {
    case 'aggregate':
      return [(matters && node.maintainOrder) || dependOnOrder(node.calls)]
    case 'window':
      return [matters || dependOnOrder(node.calls)]
    case 'sort':
      return [matters || node.limit !== undefined]
    case 'slice':
      return [true]
    case 'join': {
      const kept = matters && node.maintainOrder
      return [kept, kept && node.how !== 'semi' && node.how !== 'anti']
    }
    default:
      return [matters]
  }
}
