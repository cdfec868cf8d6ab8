export { Accumulators } from './accumulators.js'
export { type SplitAggregates, splitAggregates } from './definitions.js'
