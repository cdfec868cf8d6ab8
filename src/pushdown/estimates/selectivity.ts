import { allOf, type Expr, type Field } from '../../core/expr.js'
import { fieldsIn, foldExpr, someExpr } from '../../core/expr-tree.js'
import { canFail } from '../../core/functions/traits.js'
import type { Scan } from '../../core/plan.js'
import type { ColumnStatistics } from '../../core/source.js'
import { compileFilter } from '../../executor/compile/index.js'
import { Arena } from '../../executor/scratch.js'

/** The stored column whose values a field holds. */
export interface Origin {
  readonly scan: Scan
  readonly column: string
}

type OriginOf = (field: Field) => Origin | undefined

const EQUAL_SHARE = 0.1
const UNKNOWN_SHARE = 1 / 3

export const statisticsAt = (origin: Origin | undefined): ColumnStatistics =>
  origin?.scan.table.statistics?.(origin.column) ?? {}

/** The share of rows that pass all these conditions. Those on one sampled table run together, since they may correlate. */
export function selectivityOf(conditions: readonly Expr[], originOf: OriginOf): number {
  const sampled = new Map<Scan, Expr[]>()
  let share = 1
  for (const condition of conditions) {
    const scan = sampledScanOf(condition, originOf)
    if (!scan) share *= guess(condition, originOf)
    else if (!sampled.get(scan)?.push(condition)) sampled.set(scan, [condition])
  }
  for (const [scan, group] of sampled) share *= measure(allOf(group), scan, originOf)
  return share
}

/** Nothing that can fail runs on a sample, where it has no guards. That leaves out users' functions too. */
function sampledScanOf(condition: Expr, originOf: OriginOf): Scan | undefined {
  const [scan, ...others] = fieldsIn([condition]).map((field) => originOf(field)?.scan)
  if (!scan?.table.sample || others.some((other) => other !== scan) || canFail(condition)) return undefined
  return someExpr(condition, (node) => node.kind === 'call' && node.fn === 'joinKeys') ? undefined : scan
}

function measure(predicate: Expr, { table }: Scan, originOf: OriginOf): number {
  const fields = fieldsIn([predicate])
  const columns = fields.map((field) => table.sample!(originOf(field)!.column))
  const { length } = columns[0]!
  const arena = new Arena()
  try {
    // A sample without a match does not show that the table has none.
    return Math.max(compileFilter(predicate, fields)({ length, columns }, arena).length, 0.5) / length
  } finally {
    arena.release()
  }
}

function guess(condition: Expr, originOf: OriginOf): number {
  return foldExpr<number>(condition, (node, shares) => {
    if (node.kind !== 'call') return UNKNOWN_SHARE
    const [subject, operand] = node.args
    const known = () => (subject?.kind === 'column' ? statisticsAt(originOf(subject)) : {})
    const equalShare = () => 1 / (known().distinct || 1 / EQUAL_SHARE)
    switch (node.fn) {
      case 'and':
        return shares.reduce((all, share) => all * share, 1)
      case 'or':
        return 1 - shares.reduce((none, share) => none * (1 - share), 1)
      case 'not':
        return 1 - shares[0]!
      case 'eq':
        return equalShare()
      case 'neq':
        return 1 - equalShare()
      case 'isIn':
        return 1 - (1 - equalShare()) ** node.options.values.length
      case 'isNull':
        return known().nullShare ?? EQUAL_SHARE
      case 'isNotNull':
        return 1 - (known().nullShare ?? EQUAL_SHARE)
      case 'lt':
      case 'lte':
        return shareBelow(operand!, known()) ?? UNKNOWN_SHARE
      case 'gt':
      case 'gte':
        return 1 - (shareBelow(operand!, known()) ?? 1 - UNKNOWN_SHARE)
      case 'joinKeys':
        return 1
      default:
        return UNKNOWN_SHARE
    }
  })
}

function shareBelow(bound: Expr, { min, max }: ColumnStatistics): number | undefined {
  if (bound.kind !== 'literal' || (typeof min !== 'number' && typeof min !== 'bigint')) return undefined
  const share = (Number(bound.value) - Number(min)) / (Number(max) - Number(min))
  return Number.isFinite(share) ? Math.min(Math.max(share, 0.001), 0.999) : undefined
}
