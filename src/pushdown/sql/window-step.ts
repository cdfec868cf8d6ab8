import { sql } from 'kysely'
import { type AggregateCall, type AggregateName, newField, type OrderedCall, type WindowCall } from '../../core/expr.js'
import { aggregateRules } from '../../core/functions/aggregates.js'
import type { Window } from '../../core/plan.js'
import { formatType, types } from '../../core/types.js'
import type { AggregateForm, ByFamily, Direction, WindowContext, WindowForm, WindowSpec } from './clauses.js'
import type { Operand, Refusal, Sql } from './dialect.js'
import { accepted, nest, type OrderKey, opened, type Query, refuse } from './query.js'
import type { Scope } from './scope.js'
import { computed } from './values.js'

export const ASCENDING: Direction = { descending: false, nullsLast: false, nullable: false }
export const INHERENT_ORDER = "it must keep the order of the query's own ORDER BY"

type Over = (call: Sql) => Sql

export function overClause(partitionBy: readonly Sql[], order: readonly Sql[], frame?: Sql): Sql {
  const parts = [
    ...(partitionBy.length > 0 ? [sql`partition by ${sql.join(partitionBy)}`] : []),
    ...(order.length > 0 ? [sql`order by ${sql.join(order)}`] : []),
    ...(frame ? [frame] : []),
  ]
  return sql`over (${sql.join(parts, sql` `)})`
}

export function rowNumber(scope: Scope, partitionBy: readonly Sql[], order: readonly OrderKey[]): Sql {
  if (!scope.dialect.windows) throw scope.lacks('numbering rows')
  return sql`row_number() ${overClause(partitionBy, scope.orderTerms(order))}`
}

const describe = (fn: string, [arg]: readonly Operand<unknown>[]) => (arg ? `${fn} on ${formatType(arg.type)}` : fn)

/** The dialect's form of an aggregate, over the rows where `filter` is true. */
export function writeAggregate(
  scope: Scope,
  call: AggregateCall,
  args: readonly Operand<unknown>[],
  filter: Sql | undefined,
  window?: Over,
): Sql | Refusal {
  const forms = scope.dialect.aggregates?.[call.fn] as ByFamily<AggregateForm<unknown>> | undefined
  const form = scope.entry(`aggregates.${call.fn}`, forms, args[0]?.type)
  if (!form || (window && form.groupsOnly)) return scope.lacks(describe(call.fn, args) + (form ? ' in a window' : ''))
  const over = window ?? ((written: Sql) => written)
  const seen = filter
    ? args.map((arg) => ({ type: arg.type, sql: sql`(case when ${filter} then ${arg.sql} end)` }))
    : args
  const rows = over(filter ? sql`count(case when ${filter} then 1 end)` : sql`count(*)`)
  return form.write(seen, call, { over, rows, canonical: scope.canonical, restore: scope.restore })
}

export function aggregateOf(scope: Scope, query: Query, call: AggregateCall, window?: Over): Sql {
  const args = call.args.map((arg) => scope.value(query, arg))
  const filter = call.filter && scope.value(query, call.filter).sql
  return accepted(writeAggregate(scope, call, args, filter, window))
}

const isAggregate = (call: WindowCall): call is AggregateCall => Object.hasOwn(aggregateRules, call.fn)

const breaksTies = (call: WindowCall): boolean =>
  !isAggregate(call) && (call.fn !== 'rank' || call.options.method === 'ordinal')

/** Numbers the rows, since two sorts of one statement need not settle ties alike. */
function withTotalOrder(scope: Scope, query: Query): Query {
  const [first] = query.order
  if (!first || (query.order.length === 1 && first.direction === ASCENDING)) return query
  const value = computed(rowNumber(scope, [], query.order), types.int64)
  return nest(scope, { ...query, order: [{ value, direction: ASCENDING }] })
}

export function windowStep(scope: Scope, input: Query, node: Window): Query {
  if (!scope.dialect.windows) throw scope.lacks('windows')
  if (input.inherentOrder) refuse(INHERENT_ORDER)
  let query = opened(scope, input)
  if (node.calls.some(breaksTies)) query = withTotalOrder(scope, query)
  const partitionBy = node.partitionBy
    .map((expr) => scope.value(query, expr))
    .filter((value) => !value.isConstant)
    .map((value) => accepted(scope.canonical(value)))
  const own = node.orderBy.map(({ expr, ...direction }) => ({
    value: scope.bind(query, expr),
    direction: { ...direction, nullable: true },
  }))
  const whole: Over = (call) => sql`${call} ${overClause(partitionBy, [])}`
  const fields = new Map(query.fields)
  for (const call of node.calls) {
    const written = isAggregate(call)
      ? aggregateOf(scope, query, call, whole)
      : orderedOf(scope, query, call, partitionBy, breaksTies(call) ? [...own, ...query.order] : [])
    fields.set(call.field.id, computed(written, call.field.type))
  }
  return { ...query, fields, windowed: true }
}

function orderedOf(
  scope: Scope,
  query: Query,
  call: OrderedCall,
  partitionBy: readonly Sql[],
  order: readonly OrderKey[],
): Sql {
  const args = call.args.map((arg) => scope.value(query, arg))
  const forms = scope.dialect.windows![call.fn] as ByFamily<WindowForm<unknown>> | undefined
  const form = scope.entry(`windows.${call.fn}`, forms, args[0]?.type)
  if (!form) throw scope.lacks(describe(call.fn, args))
  const orderBy = scope.orderTerms(order)
  const over = (written: Sql, spec: WindowSpec = {}) =>
    sql`${written} ${overClause([...partitionBy, ...(spec.partitionBy ?? [])], spec.orderBy ?? orderBy, spec.frame)}`
  const context: WindowContext<unknown> = {
    over,
    orderBy,
    canonical: scope.canonical,
    aggregate: (fn, arg, spec) =>
      writeAggregate(scope, callOf(fn, call), [arg], undefined, (written) => over(written, spec)),
    order: (value, direction) => scope.orderTerms([{ value: computed(value.sql, value.type, value), direction }]),
  }
  return accepted(form.write(args, call, context))
}

/** Another aggregate of a call's first argument. */
export function callOf(
  fn: Extract<AggregateName, 'sum' | 'mean' | 'min' | 'max' | 'count'>,
  of: WindowCall,
): AggregateCall {
  const field = fn === 'count' ? newField(of.field.name, types.int64) : of.field
  return { field, fn, args: of.args.slice(0, 1), options: undefined }
}
