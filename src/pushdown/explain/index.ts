import type { Plan } from '../../core/plan.js'
import type { RunStats } from '../../executor/stats.js'
import { describePlan } from './describe.js'
import { renderText } from './text.js'

/** An optimized plan as text: what each table is sent, and what stays local and why. Stats add rows, bytes and time. */
export function explainPlan(plan: Plan, stats?: RunStats): string {
  return renderText(describePlan(plan, stats))
}
