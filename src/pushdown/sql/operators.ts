import { sql } from 'kysely'
import type { Sql } from './dialect.js'

export const COMPARISON_SIGNS = { eq: '=', neq: '<>', lt: '<', lte: '<=', gt: '>', gte: '>=' }
const SIGNS = { ...COMPARISON_SIGNS, add: '+', sub: '-', mul: '*', div: '/' }

export type Arithmetic = 'add' | 'sub' | 'mul'
export type Operator = keyof typeof SIGNS

export const signOf = (fn: Operator): Sql => sql.raw(SIGNS[fn])
export const infix = (a: Sql, fn: Operator, b: Sql): Sql => sql`(${a} ${signOf(fn)} ${b})`
