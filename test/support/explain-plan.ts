import { describePlan } from '../../src/pushdown/explain/describe.js'
import { renderText } from '../../src/pushdown/explain/text.js'

export const explainPlan = (plan) => renderText(describePlan(plan))
