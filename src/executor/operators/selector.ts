import type { Batch } from '../../core/column.js'
import { allOf, conjunctsOf, type Expr, type Field } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import { canFail } from '../../core/functions/traits.js'
import { takeBatch, takeInt32 } from '../../core/take.js'
import { compileFilter } from '../compile/index.js'
import { pickColumns } from '../morsel.js'
import type { Arena } from '../scratch.js'
import { positionsOf } from './project.js'

/** Gives the ascending numbers of the rows that pass a filter. */
export type Selector = (batch: Batch, arena: Arena) => Int32Array

/** Some conjuncts, as one kernel over the columns that they read. */
interface Test {
  readonly positions: readonly number[]
  readonly select: Selector
}

/** Below these shares of the rows, gathering the survivors costs less than testing every row. */
const GATHER_NUMBERS_BELOW = 0.02
const GATHER_TEXT_BELOW = 0.5
const MORSELS_BEFORE_TRIAL = 2
const MORSELS_BETWEEN_TRIALS = 128
const MAX_TESTS = 16

/** The conjuncts that read the same columns, together. */
function groupsOf(predicate: Expr): Expr[] {
  const groups = new Map<string, Expr[]>()
  for (const conjunct of conjunctsOf(predicate)) {
    const key = fieldsIn([conjunct])
      .map((field) => field.id)
      .join()
    const group = groups.get(key)
    if (group === undefined) groups.set(key, [conjunct])
    else group.push(conjunct)
  }
  return [...groups.values()].map(allOf)
}

function runTests([first, ...rest]: readonly Test[], batch: Batch, arena: Arena): Int32Array {
  let rows = first!.select(pickColumns(batch, first!.positions), arena)
  for (const { positions, select } of rest) {
    if (rows.length === 0) break
    rows = takeInt32(rows, select(takeBatch(pickColumns(batch, positions), rows, arena), arena), arena)
  }
  return rows
}

/**
 * Filters with one fused kernel or, where a sample shows that some conjuncts leave few rows, with those first and the
 * others on the survivors alone. A filter that can fail keeps its order, since its conjuncts guard each other.
 */
export function selector(predicate: Expr, input: readonly Field[]): Selector {
  const known = new Map<string, Test>()
  let groups: Expr[] | undefined

  function testOf(exprs: readonly Expr[]): Test {
    const key = exprs.map((expr) => groups?.indexOf(expr)).join()
    if (!known.has(key)) {
      const fields = fieldsIn(exprs)
      known.set(key, { positions: positionsOf(fields, input), select: compileFilter(allOf(exprs), fields) })
    }
    return known.get(key)!
  }

  function arrange(parts: readonly Expr[], batch: Batch, arena: Arena): Test[] {
    const measured = parts.map((part) => {
      const test = testOf([part])
      const isText = test.positions.some((position) => batch.columns[position]!.layout === 'bytes')
      return { part, isText, share: runTests([test], batch, arena).length / batch.length }
    })
    measured.sort((a, b) => Number(a.isText) - Number(b.isText) || a.share - b.share)
    const stages: Expr[][] = []
    let left = 1
    for (const { part, isText, share } of measured) {
      if (stages.length === 0 || left < (isText ? GATHER_TEXT_BELOW : GATHER_NUMBERS_BELOW)) stages.push([])
      stages.at(-1)!.push(part)
      left *= share
    }
    return stages.map((stage) => testOf(parts.filter((part) => stage.includes(part))))
  }

  let tests = [testOf([predicate])]
  let untilTrial = MORSELS_BEFORE_TRIAL
  return (batch, arena) => {
    if (untilTrial-- === 0) {
      groups ??= canFail(predicate) ? [] : groupsOf(predicate)
      if (groups.length > 1 && groups.length <= MAX_TESTS) {
        tests = arrange(groups, batch, arena)
        untilTrial = MORSELS_BETWEEN_TRIALS
      }
    }
    return runTests(tests, batch, arena)
  }
}
