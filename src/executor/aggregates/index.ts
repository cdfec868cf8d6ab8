export { Accumulators } from './accumulators.js'
export { atAGlance } from './at-a-glance.js'
export { type SplitAggregates, splitAggregates } from './definitions.js'
