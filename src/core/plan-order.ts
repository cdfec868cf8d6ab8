import { fail } from './errors.js'
import type { Plan } from './plan.js'
import { inputsOf, mapInputs } from './plan-tree.js'

/** Whether a node's rows are ordered, or `undefined` where they follow its first input. */
function ownOrder(plan: Plan): boolean | undefined {
  switch (plan.kind) {
    case 'scan':
      return plan.table.ordered
    case 'shared':
      return plan.ordered
    case 'empty':
    case 'sort':
      return true
    case 'concat':
      return plan.inputs.every(isOrdered)
    case 'aggregate':
    case 'reduce':
      return plan.keys.length === 0 || (plan.maintainOrder && undefined)
    case 'pivot':
    case 'join':
      return plan.maintainOrder && undefined
    default:
      return undefined
  }
}

/** Whether the plan's rows come in an order that is part of its meaning. */
export function isOrdered(plan: Plan): boolean {
  let node = plan
  while (ownOrder(node) === undefined) node = inputsOf(node)[0]!
  return ownOrder(node)!
}

/** The plan with the joins beneath it keeping their left side's order, or `undefined` where there is no order. */
export function keepingOrder(plan: Plan): Plan | undefined {
  const above: Plan[] = []
  let node = plan
  while (node.kind !== 'concat' && (node.kind === 'join' || ownOrder(node) === undefined)) {
    above.push(node)
    node = inputsOf(node)[0]!
  }
  if (node.kind === 'concat') {
    const inputs = node.inputs.map(keepingOrder)
    if (inputs.includes(undefined)) return undefined
    node = mapInputs(node, (_, i) => inputs[i]!)
  } else if (!ownOrder(node)) return undefined
  return above.reduceRight((below, parent) => {
    const rebuilt = mapInputs(parent, (input, index) => (index === 0 ? below : input))
    return rebuilt.kind === 'join' && !rebuilt.maintainOrder ? { ...rebuilt, maintainOrder: true } : rebuilt
  }, node)
}

/** As {@link keepingOrder}, for an `operation` that has no meaning without an order. */
export function requireOrder(plan: Plan, operation: string): Plan {
  return (
    keepingOrder(plan) ??
    fail(
      'ORDER_REQUIRED',
      `${operation} depends on the order of the rows, but its input has none. ` +
        'Call sort() first, or give the order with over(keys, { orderBy }).',
    )
  )
}
