import { call, isCall } from '../../core/expr.js'
import type { Join, Plan, Scan } from '../../core/plan.js'
import { descendInto, descendPlan, replaceNode } from '../../core/plan-tree.js'
import { mapSame } from '../../core/tree.js'
import { types } from '../../core/types.js'
import { type Condition, conditionOf } from '../condition.js'
import { crossingOf, JOIN_SIDES, LEFT, MAX_MOVING_CONDITIONS, RIGHT } from '../crossing.js'
import type { Rule } from '../rule.js'

/**
 * Lets the keys that a join finds on the side that runs first filter the scans of its other side.
 *
 * Sound only where that other side's rows matter only if they match. The join compares the keys anyway, so a
 * request that gets stuck on its way is dropped, and a superset is not checked again. A join that finds a null key
 * which can match sends nothing.
 */
export const sendJoinKeys: Rule = {
  name: 'send-join-keys',
  apply(plan, { pushdown, observer }) {
    if (!pushdown) return plan
    const taken = new Set<number>()
    // Every key is numbered, taken or not, so that debug nodes cannot change the numbers.
    let slots = 0
    return descendPlan<readonly Condition[]>(plan, [], (node, requests) => {
      if (node.kind === 'scan') return replaceNode(offer(node, requests, taken))
      if (node.kind === 'debug') {
        observer?.conditions(
          node,
          requests.map(({ expr }) => expr),
        )
      }
      const below = moveDown(node, requests)
      if (node.kind !== 'join') return descendInto(node, below)
      const probe = node.build === 'left' ? RIGHT : LEFT
      if (!JOIN_SIDES[node.how][probe].onlyMatches) return descendInto(node, below)
      const firstSlot = slots
      for (const key of node.keys) {
        const keys = call('joinKeys', [probe === LEFT ? key.left : key.right], types.boolean, { slot: slots++ })
        below[probe].push(conditionOf(keys, node))
      }
      return descendInto(node, below, (join) => withSlots(join as Join, firstSlot, taken))
    })
  },
}

function moveDown(node: Plan, requests: readonly Condition[]): [Condition[], Condition[]] {
  const below: [Condition[], Condition[]] = [[], []]
  if (requests.length === 0) return below
  const cross = crossingOf(node)
  for (const request of requests.slice(-MAX_MOVING_CONDITIONS)) {
    const crossed = cross(request)
    // One that can fail would overtake the filters that guard the key.
    if (typeof crossed !== 'string' && !crossed.condition.canFail) below[crossed.side].push(crossed.condition)
  }
  return below
}

function offer(scan: Scan, requests: readonly Condition[], taken: Set<number>): Scan {
  if (scan.limit !== undefined) return scan
  const filters = [...scan.filters]
  for (const { expr, canFail, reads } of requests) {
    if (canFail || reads.length === 0 || !isCall(expr, 'joinKeys')) continue
    const { match } = scan.table.grade(expr)
    if (match === 'unsupported') continue
    filters.push({ expr, match })
    taken.add(expr.options.slot)
  }
  return filters.length === scan.filters.length ? scan : { ...scan, filters }
}

function withSlots(join: Join, firstSlot: number, taken: ReadonlySet<number>): Join {
  const keys = mapSame(join.keys, (key, i) =>
    join.filtered || taken.has(firstSlot + i) ? { ...key, slot: firstSlot + i } : key,
  )
  return keys === join.keys ? join : { ...join, keys }
}
