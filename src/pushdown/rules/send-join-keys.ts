import { call, type Expr, isCall } from '../../core/expr.js'
import { exprKey } from '../../core/expr-key.js'
import { canFail } from '../../core/functions/traits.js'
import type { Join, Plan, Scan } from '../../core/plan.js'
import { branchesOf, descendInto, descendPlan, inputsOf, replaceNode } from '../../core/plan-tree.js'
import { mapSame } from '../../core/tree.js'
import { types } from '../../core/types.js'
import { type Condition, conditionOf } from '../condition.js'
import { type Crossed, crossingOf, JOIN_SIDES, LEFT, MAX_MOVING_CONDITIONS, RIGHT } from '../crossing.js'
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
      if (node.kind === 'concat') {
        return descendInto(
          node,
          branchesOf(node).map((branch) => moveDown(branch, requests)[LEFT]!),
        )
      }
      const below = moveDown(node, requests)
      if (node.kind !== 'join') return descendInto(node, below)
      const probe = node.build === 'left' ? RIGHT : LEFT
      if (!JOIN_SIDES[node.how][probe].onlyMatches) return descendInto(node, below)
      const firstSlot = slots
      for (const key of node.keys) {
        const keys = call('joinKeys', [probe === LEFT ? key.left : key.right], types.boolean, { slot: slots++ })
        below[probe]!.push(conditionOf(keys, node))
      }
      return descendInto(node, below, (join) => withSlots(join as Join, firstSlot, taken))
    })
  },
}

function moveDown(node: Plan, requests: readonly Condition[]): Condition[][] {
  const below = inputsOf(node).map((): Condition[] => [])
  if (requests.length === 0) return below
  const cross = crossingOf(node)
  for (const request of requests.slice(-MAX_MOVING_CONDITIONS)) {
    const crossed = cross(request)
    // One that can fail would overtake the filters that guard the key.
    if (typeof crossed === 'string' || crossed.condition.canFail) continue
    below[crossed.side]!.push(crossed.condition)
    if (node.kind === 'join') below[1 - crossed.side]!.push(...acrossKeys(node, crossed))
  }
  return below
}

/** A request for one side's key also holds for the other's, where only matching rows come out. */
function acrossKeys(join: Join, { side, condition }: Crossed): Condition[] {
  const { expr } = condition
  if (!isCall(expr, 'joinKeys') || !JOIN_SIDES[join.how].every(({ onlyMatches }) => onlyMatches)) return []
  return join.keys
    .map(({ left, right }) => (side === LEFT ? [left, right] : [right, left]) as [Expr, Expr])
    .filter(([own, other]) => exprKey(own) === exprKey(expr.args[0]!) && !canFail(other))
    .map(([, other]) => conditionOf({ ...expr, args: [other] }, condition.origin))
}

/** Fewer rows than this are joined faster than a filter of keys is made. */
const MIN_ROWS_TO_FILTER = 50_000

/** What the table does not take is tested right after it, against a bitmap that is far smaller than the join's table. */
function offer(scan: Scan, requests: readonly Condition[], taken: Set<number>): Plan {
  const filters = [...scan.filters]
  const local: Expr[] = []
  for (const { expr, canFail, reads } of requests) {
    if (canFail || reads.length === 0 || !isCall(expr, 'joinKeys')) continue
    const { match } = scan.table.grade(expr)
    if (match !== 'unsupported' && scan.limit === undefined) filters.push({ expr, match })
    else if ((scan.table.estimatedRows ?? 0) < MIN_ROWS_TO_FILTER) continue
    else local.push(expr)
    taken.add(expr.options.slot)
  }
  const offered = filters.length === scan.filters.length ? scan : { ...scan, filters }
  return local.reduce<Plan>((input, predicate) => ({ kind: 'filter', input, predicate }), offered)
}

function withSlots(join: Join, firstSlot: number, taken: ReadonlySet<number>): Join {
  const keys = mapSame(join.keys, (key, i) =>
    join.filtered || taken.has(firstSlot + i) ? { ...key, slot: firstSlot + i } : key,
  )
  return keys === join.keys ? join : { ...join, keys }
}
