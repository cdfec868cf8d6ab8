import type { Field } from './expr.js'
import type { Assignment, Plan } from './plan.js'
import { foldTree, mapSame } from './tree.js'

export function inputsOf(plan: Plan): readonly Plan[] {
  if ('input' in plan) return [plan.input]
  return 'left' in plan ? [plan.left, plan.right] : []
}

/** The one child mapper. Keeps identity where nothing changes. */
export function mapInputs(plan: Plan, map: (input: Plan, index: number) => Plan): Plan {
  const before = inputsOf(plan)
  const after = mapSame(before, map)
  if (after === before) return plan
  return ('input' in plan ? { ...plan, input: after[0] } : { ...plan, left: after[0], right: after[1] }) as Plan
}

/** Rewrites from the leaves up. */
export function transformPlan(plan: Plan, rewrite: (node: Plan) => Plan): Plan {
  return foldTree<Plan, Plan>(plan, inputsOf, (node, inputs) => rewrite(mapInputs(node, (_, i) => inputs[i]!)))
}

const knownFields = new WeakMap<Plan, readonly Field[]>()

/** The columns that a plan gives, in order. */
export function fieldsOf(plan: Plan): readonly Field[] {
  return (
    knownFields.get(plan) ??
    foldTree<Plan, readonly Field[]>(
      plan,
      (node) => (knownFields.has(node) ? [] : inputsOf(node)),
      (node, inputs) => {
        const fields = knownFields.get(node) ?? deriveFields(node, inputs)
        knownFields.set(node, fields)
        return fields
      },
    )
  )
}

const fieldOf = (column: { readonly field: Field }): Field => column.field

function deriveFields(plan: Plan, [first = [], second = []]: (readonly Field[])[]): readonly Field[] {
  switch (plan.kind) {
    case 'scan':
    case 'empty':
      return plan.fields
    case 'project':
      return plan.columns.map(fieldOf)
    case 'aggregate':
      return [...plan.keys, ...plan.calls].map(fieldOf)
    case 'window':
      return [...first, ...plan.calls.map(fieldOf)]
    case 'join':
      return plan.how === 'semi' || plan.how === 'anti' ? first : [...first, ...second]
    case 'filter':
    case 'sort':
    case 'slice':
    case 'debug':
    case 'history':
    case 'historyStart':
      return first
  }
}

export const passThrough = (field: Field): Assignment => ({ field, expr: field })
