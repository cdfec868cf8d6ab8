import { covers, indexOf, isSingle, type JoinGraph, type Relations } from './graph.js'

/** An order in which to join a set of relations. */
export interface JoinTree {
  readonly set: Relations
  readonly rows: number
  readonly cost: number
  /** The relations that it shares a key with. */
  readonly neighbours: Relations
  readonly sides?: readonly [JoinTree, JoinTree]
}

/** Trying every order takes 3^n steps. */
const MAX_EXHAUSTIVE = 9

// Against probing with one row.
const BUILD_COST = 4
const OUTPUT_COST = 2

/** The cheapest order that was found. It has a cross product only where no key is left to join on. */
export function bestOrder(graph: JoinGraph): JoinTree {
  const leaves = graph.neighbours.map((neighbours, i) => ({
    set: 1 << i,
    rows: graph.rows(1 << i),
    cost: 0,
    neighbours,
  }))
  return (leaves.length <= MAX_EXHAUSTIVE && exhaustive(graph, leaves)) || greedy(graph, leaves)
}

const needsOf = (graph: JoinGraph, { set }: JoinTree) => (isSingle(set) ? graph.needs[indexOf(set)] : undefined)

function canJoin(graph: JoinGraph, left: JoinTree, right: JoinTree, crossing: boolean): boolean {
  if (needsOf(graph, left) !== undefined) return false
  const set = left.set | right.set
  if (graph.clusters.some((cluster) => set & cluster && !covers(set, cluster) && !covers(cluster, set))) return false
  const needs = needsOf(graph, right)
  if (needs !== undefined) return covers(left.set, needs)
  // A single row multiplies nothing.
  return crossing || (left.neighbours & right.set) !== 0 || (right.rows <= 1 && right.neighbours === 0)
}

function costOf(left: JoinTree, right: JoinTree, rows: number): number {
  const own = Math.min(left.rows, right.rows) * BUILD_COST + Math.max(left.rows, right.rows) + rows * OUTPUT_COST
  return left.cost + right.cost + own
}

function joined(left: JoinTree, right: JoinTree, rows: number): JoinTree {
  const neighbours = left.neighbours | right.neighbours
  return { set: left.set | right.set, rows, cost: costOf(left, right, rows), neighbours, sides: [left, right] }
}

function exhaustive(graph: JoinGraph, leaves: readonly JoinTree[]): JoinTree | undefined {
  const best = new Array<JoinTree | undefined>(1 << leaves.length).fill(undefined)
  for (const leaf of leaves) best[leaf.set] = leaf
  for (let set = 3; set < best.length; set++) {
    let rows: number | undefined
    for (let part = (set - 1) & set; part > 0; part = (part - 1) & set) {
      const left = best[set ^ part]
      const right = best[part]
      if (!left || !right || !canJoin(graph, left, right, false)) continue
      rows ??= graph.rows(set)
      if (!best[set] || costOf(left, right, rows) < best[set]!.cost) best[set] = joined(left, right, rows)
    }
  }
  return best.at(-1)
}

/** Always makes the join with the smallest result next. */
function greedy(graph: JoinGraph, leaves: readonly JoinTree[]): JoinTree {
  const known = new Map<Relations, number>()
  const rowsOf = (set: Relations) => known.get(set) ?? known.set(set, graph.rows(set)).get(set)!
  let trees = leaves
  const smallest = (crossing: boolean) => {
    let best: JoinTree | undefined
    for (const left of trees) {
      for (const right of trees) {
        if (left === right || !canJoin(graph, left, right, crossing)) continue
        const rows = rowsOf(left.set | right.set)
        if (!best || rows < best.rows) best = joined(left, right, rows)
      }
    }
    return best
  }
  while (trees.length > 1) {
    const next = smallest(false) ?? smallest(true)!
    trees = [next, ...trees.filter(({ set }) => !(set & next.set))]
  }
  return trees[0]!
}
