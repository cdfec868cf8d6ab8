import { conjunctsOf, type Expr, type Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import type { Assignment, Join, Plan } from '../../core/plan.js'
import { inputsOf } from '../../core/plan-tree.js'
import { definitionsIn } from '../../core/shared-plans.js'
import { foldTree } from '../../core/tree.js'
import { type Domain, jointSpread, matchedShare, unmatchedShare } from './join-size.js'
import { type Origin, selectivityOf, statisticsAt } from './selectivity.js'

/** Estimates for the nodes of one query, each made once. A number of rows is NaN where it is unknown. */
export class Estimator {
  readonly #rows = new Map<Plan, number>()
  readonly #origins = new Map<number, Origin>()
  /** For a computed field, the stored columns that it is made of. */
  readonly #ingredients = new Map<number, readonly Origin[]>()
  readonly #definitions: ReadonlyMap<number, Plan>

  constructor(root: Plan) {
    this.#definitions = new Map(root.kind === 'with' ? definitionsIn(root) : [])
  }

  /** Takes the root, or any part of it. */
  rows(plan: Plan): number {
    const sourcesOf = (node: Plan) => (node.kind === 'shared' ? [this.#definitions.get(node.slot)!] : inputsOf(node))
    return foldTree<Plan, number>(plan, sourcesOf, (node, inputs) => this.#derive(node, inputs), this.#rows)
  }

  /** The plans whose fields the conditions read must have been estimated. */
  selectivity(conditions: readonly Expr[]): number {
    return selectivityOf(conditions, ({ id }) => this.#origins.get(id))
  }

  domain(key: Expr, input: Plan): Domain {
    const rows = this.rows(input)
    const origins = this.#originsIn(key)
    if (origins.length === 0) return { distinct: key.kind === 'literal' ? 1 : undefined, tableRows: rows }
    const tableRows = Math.max(...origins.map(({ scan }) => scan.table.estimatedRows ?? rows))
    const product = origins.reduce((all, origin) => all * (statisticsAt(origin).distinct ?? Number.NaN), 1)
    return { distinct: Number.isNaN(product) ? undefined : Math.min(product, tableRows), tableRows }
  }

  /** The share of the left rows that a semi or anti join keeps. */
  keptShare(join: Join): number {
    const matched = matchedShare(this.#keyDomains(join), this.rows(join.right))
    return join.how === 'anti' ? unmatchedShare(matched) : matched
  }

  /** How many rows the aggregates at the top of a plan need not group, if they are told `keyRows` values of a key. */
  sparedByKeys(plan: Plan, key: Expr, keyRows: number): number {
    const { distinct, tableRows } = this.domain(key, plan)
    const origin = key.kind === 'column' && this.#origins.get(key.id)
    let grouped = 0
    for (let node = plan; origin && 'input' in node && node.kind !== 'slice'; node = node.input) {
      if (node.kind !== 'aggregate') continue
      if (!node.keys.some(({ field }) => this.#origins.get(field.id) === origin)) break
      grouped += this.rows(node.input)
    }
    return grouped && grouped * Math.max(1 - keyRows / (distinct ?? tableRows), 0)
  }

  #keyDomains({ keys, left, right }: Join): [Domain, Domain][] {
    return keys.map((key) => [this.domain(key.left, left), this.domain(key.right, right)])
  }

  #originsIn(expr: Expr): Origin[] {
    const originsOf = ({ id }: Field) => this.#origins.get(id) ?? this.#ingredients.get(id) ?? []
    return [...new Set(fieldsIn([expr]).flatMap(originsOf))]
  }

  #define(columns: readonly Assignment[]): void {
    for (const { field, expr } of columns) {
      const origin = expr.kind === 'column' && this.#origins.get(expr.id)
      if (origin) this.#origins.set(field.id, origin)
      else this.#ingredients.set(field.id, this.#originsIn(expr))
    }
  }

  #derive(node: Plan, inputs: readonly number[]): number {
    const [rows = Number.NaN] = inputs
    switch (node.kind) {
      case 'scan': {
        const filters = node.filters.filter(({ match }) => match === 'exact').map(({ expr }) => expr)
        for (const { id, name } of fieldsIn([...node.fields, ...filters])) {
          this.#origins.set(id, { scan: node, column: name })
        }
        return atMost((node.table.estimatedRows ?? Number.NaN) * this.selectivity(filters), node.limit)
      }
      case 'empty':
        return 0
      case 'filter':
      case 'localFilter':
        return rows * this.selectivity(conjunctsOf(node.predicate))
      case 'concat':
        return inputs.reduce((total, input) => total + input, 0)
      case 'project':
      case 'shared':
        this.#define(node.columns)
        return rows
      case 'unpivot':
        this.#define(node.keys)
        return rows * node.columns.length
      case 'pivot':
      case 'reduce':
      case 'aggregate': {
        this.#define(node.keys)
        const groupsOf = ({ expr }: Assignment) => this.domain(expr, node.input).distinct ?? Math.max(rows / 10, 1)
        const groups = node.keys.reduce((product, key) => product * Math.max(groupsOf(key), 1), 1)
        return node.keys.length === 0 ? 1 : Math.min(groups, rows)
      }
      case 'sort':
        return atMost(rows, node.limit)
      case 'slice':
        return atMost(rows, node.offset < 0 ? Math.min(-node.offset, node.length) : node.length)
      case 'join':
        return this.#joinRows(node, rows, inputs[1]!)
      default:
        return rows
    }
  }

  #joinRows(join: Join, left: number, right: number): number {
    if (join.how === 'semi' || join.how === 'anti') return Number.isNaN(right) ? left : left * this.keptShare(join)
    const matches = Math.min((left * right) / jointSpread(this.#keyDomains(join)), Number.MAX_SAFE_INTEGER)
    const keepsLeft = join.how === 'left' || join.how === 'full'
    const keepsRight = join.how === 'right' || join.how === 'full'
    return Math.max(matches, keepsLeft ? left : 0, keepsRight ? right : 0)
  }
}

function atMost(rows: number, limit = Number.POSITIVE_INFINITY): number {
  return rows <= limit || !Number.isFinite(limit) ? rows : limit
}
