import type { Expr, Field } from '../../core/expr.js'
import { gather } from '../gather.js'
import { type KeyFilter, keyTester } from '../join/key-filter.js'
import { pickColumns } from '../morsel.js'
import { NOTHING, type Operator } from '../pipeline/operator.js'
import { Arena } from '../scratch.js'
import { positionsOf } from './project.js'
import { selector } from './selector.js'

/** The keys that a later join can match. Applying it is optional. */
export interface KeyCondition {
  readonly key: Expr
  readonly filter: KeyFilter
}

export interface FilterOptions {
  readonly input: readonly Field[]
  readonly predicate: Expr
  readonly keys: readonly KeyCondition[]
  /** Only these are gathered. */
  readonly output: readonly Field[]
}

export function filter({ input, predicate, keys, output }: FilterOptions): Operator {
  const home = new Arena()
  const tests = keys.map(({ key, filter }) => ({ key, test: keyTester(filter, home) }))
  const select = selector(predicate, tests, input)
  const positions = positionsOf(output, input)
  return {
    push(batch, arena) {
      const rows = select(batch, arena)
      if (rows.length === 0) return NOTHING
      const kept = pickColumns(batch, positions)
      return [rows.length === batch.length ? kept : gather(kept, rows, arena)]
    },
    close: () => home.release(),
  }
}
