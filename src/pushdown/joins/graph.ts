import type { Expr } from '../../core/expr.js'
import { exprKey } from '../../core/expr-key.js'
import { fieldsIn } from '../../core/expr-tree.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { isNested } from '../../core/types.js'
import type { Estimator } from '../estimates/index.js'
import { type Domain, jointSpread, keySpread } from '../estimates/join-size.js'
import { siteOf } from '../federation/sites.js'
import type { Region } from './region.js'

/** A set of a region's relations, with a bit for each. */
export type Relations = number

/** A key of one relation. */
export interface Member {
  readonly expr: Expr
  readonly relation: Relations
  readonly domain: Domain
}

export interface JoinGraph {
  /** Keys that are all equal, directly or through each other. */
  readonly classes: readonly (readonly Member[])[]
  readonly conditions: readonly { readonly expr: Expr; readonly reads: Relations }[]
  /** By relation: what must be joined before it, if it is the right side of a semi or anti join. */
  readonly needs: readonly (Relations | undefined)[]
  /** By relation: those that it shares a key with. */
  readonly neighbours: readonly Relations[]
  /** Relations of one database that join each other. Each set is joined before anything else is, so that it can run there. */
  readonly clusters: readonly Relations[]
  /** The rows of these relations when joined, which is the same in any order. */
  rows(set: Relations): number
}

export const covers = (set: Relations, part: Relations): boolean => (set & part) === part
export const isSingle = (set: Relations): boolean => (set & (set - 1)) === 0
export const indexOf = (single: Relations): number => 31 - Math.clz32(single)

/** Gives `undefined` where a relation's size is unknown, or a key or condition belongs to no one relation. */
export function graphOf(region: Region, estimator: Estimator): JoinGraph | undefined {
  const { relations } = region
  const sizes = relations.map(({ plan }) => Math.max(estimator.rows(plan), 1))
  if (sizes.some(Number.isNaN)) return undefined
  const owners = new Map(relations.flatMap(({ plan }, i) => fieldsOf(plan).map(({ id }) => [id, 1 << i] as const)))
  const readBy = (exprs: readonly Expr[]) => fieldsIn(exprs).reduce((set, { id }) => set | owners.get(id)!, 0)

  const classOf = new Map<string, Member[]>()
  for (const { left, right } of region.keys) {
    const merged = new Set<Member>()
    for (const expr of [left, right]) {
      const relation = readBy([expr])
      if (relation === 0 || !isSingle(relation) || isNested(expr.type)) return undefined
      const domain = estimator.domain(expr, relations[indexOf(relation)]!.plan)
      for (const member of classOf.get(exprKey(expr)) ?? [{ expr, relation, domain }]) merged.add(member)
    }
    const members = [...merged].sort((a, b) => a.relation - b.relation)
    for (const { expr } of members) classOf.set(exprKey(expr), members)
  }
  const classes = [...new Set(classOf.values())]
  const conditions = region.conditions.map((expr) => ({
    expr,
    reads: readBy([expr]),
    share: estimator.selectivity([expr]),
  }))
  const needs = relations.map(({ tests }) => tests && readBy(tests.keys.map((key) => key.left)))
  if (conditions.some(({ reads }) => reads === 0) || needs.includes(0)) return undefined

  const spans = classes.map((members) => members.reduce((set, { relation }) => set | relation, 0))
  const neighbours = relations.map((_, i) => spans.reduce((set, span) => (span & (1 << i) ? set | span : set), 0))
  const factors = relations.map(({ tests }, i) => (tests ? estimator.keptShare(tests) : sizes[i]!))
  const composites = relations.map((_, i) => compositeKeys(classes, i))

  function rows(set: Relations): number {
    if (isSingle(set)) return sizes[indexOf(set)]!
    let product = 1
    for (let i = 0; i < factors.length; i++) {
      if (set & (1 << i)) product *= factors[i]! * (composites[i]!.find(({ partner }) => set & partner)?.excess ?? 1)
    }
    for (const members of classes) product /= classSpread(members, set)
    for (const { reads, share } of conditions) if (covers(set, reads)) product *= share
    return Math.max(product, 1)
  }
  const graph = { classes, conditions, needs, neighbours, rows }
  return { ...graph, clusters: clustersOf(region, graph) }
}

/** A join that gives more rows than this times its inputs' is better made after they have been fetched. */
const MAX_GROWTH = 1.5

function clustersOf({ relations }: Region, { needs, neighbours, rows }: Omit<JoinGraph, 'clusters'>): Relations[] {
  const databases = relations.map(({ plan }) => siteOf(plan).database)
  const clusters = relations.map((_, i) => 1 << i)
  function merge(i: number, j: number): void {
    const [a, b] = [clusters[i]!, clusters[j]!]
    if (a === b || !databases[i] || databases[i] !== databases[j]) return
    if (rows(a | b) > (rows(a) + rows(b)) * MAX_GROWTH) return
    for (const k of clusters.keys()) if ((a | b) & (1 << k)) clusters[k] = a | b
  }
  for (const i of clusters.keys()) for (let j = 0; j < i; j++) if (neighbours[i]! & (1 << j)) merge(i, j)
  for (const [i, needed] of needs.entries()) {
    if (needed && covers(clusters[indexOf(needed)]!, needed)) merge(i, indexOf(needed))
  }
  return [...new Set(clusters)].filter((set) => !isSingle(set))
}

const sizeOf = ({ distinct, tableRows }: Domain): number => distinct ?? tableRows

/** Keys that have been joined hold only the values of the narrowest among them. */
function classSpread(members: readonly Member[], set: Relations): number {
  let spread = 1
  let narrowest: Domain | undefined
  for (const { relation, domain } of members) {
    if (!(set & relation)) continue
    if (narrowest) spread *= keySpread(narrowest, domain)
    if (!narrowest || sizeOf(domain) < sizeOf(narrowest)) narrowest = domain
  }
  return spread
}

/** The earlier relations that this one shares several keys with, and how far taking those as independent is off. */
function compositeKeys(classes: JoinGraph['classes'], index: number): { partner: Relations; excess: number }[] {
  return Array.from({ length: index }, (_, i) => 1 << i).flatMap((partner) => {
    const keys = classes.flatMap((members): [Domain, Domain][] => {
      const own = members.find(({ relation }) => relation === 1 << index)
      const other = members.find(({ relation }) => relation === partner)
      return own && other ? [[own.domain, other.domain]] : []
    })
    if (keys.length < 2) return []
    return { partner, excess: keys.reduce((product, [a, b]) => product * keySpread(a, b), 1) / jointSpread(keys) }
  })
}
