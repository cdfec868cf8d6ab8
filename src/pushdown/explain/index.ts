import type { Plan } from '../../core/plan.js'
import type { RunStats } from '../../executor/stats.js'
import { describePlan } from './describe.js'
import { renderHtml } from './html/page.js'
import { renderMermaid } from './mermaid.js'
import { renderText } from './text.js'

export const RENDERERS = { text: renderText, mermaid: renderMermaid, html: renderHtml }

/** How a plan is written: as indented text, as a Mermaid flowchart, or as a self-contained web page. */
export type ExplainFormat = keyof typeof RENDERERS

/** An optimized plan as text: what each table is sent, and what stays local and why. Stats add rows, bytes and time. */
export function explainPlan(plan: Plan, stats?: RunStats): string {
  return renderText(describePlan(plan, stats))
}
