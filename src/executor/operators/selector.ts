import type { Batch } from '../../core/column.js'
import { allOf, conjunctsOf, type Expr, type Field, TRUE } from '../../core/expr.js'
import { fieldsIn } from '../../core/expr-tree.js'
import { canFail } from '../../core/functions/traits.js'
import { rowNumbers, takeInt32 } from '../../core/take.js'
import { compileFilter, compileProjection } from '../compile/index.js'
import { gather } from '../gather.js'
import type { keyTester } from '../join/key-filter.js'
import { pickColumns } from '../morsel.js'
import type { Arena } from '../scratch.js'
import { positionsOf } from './project.js'

/** Gives the ascending numbers of the rows that pass a filter. */
export type Selector = (batch: Batch, arena: Arena) => Int32Array

/** A key, and how to find the rows on which it may match. */
export interface KeyTest {
  readonly key: Expr
  readonly test: ReturnType<typeof keyTester>
}

/** One pass over the columns that some conditions read. */
interface Test {
  readonly positions: readonly number[]
  readonly select: Selector
}

/** A condition with the share of a sample that it kept. Conjuncts, unlike keys, can be fused with each other. */
interface Trial {
  readonly test: Test
  readonly conjuncts: Expr | undefined
  readonly isText: boolean
  readonly share: number
}

/** Below these shares of the rows, gathering the survivors costs less than testing every row. */
const GATHER_NUMBERS_BELOW = 0.03
const GATHER_TEXT_BELOW = 0.5
const USEFUL_KEYS_BELOW = 0.7
const MORSELS_BETWEEN_TRIALS = 64
const MAX_GROUPS = 16

/** The conjuncts that read the same columns, together. Where they can fail they guard each other, and stay one. */
function groupsOf(predicate: Expr): Expr[] {
  if (predicate === TRUE) return []
  const groups = new Map<string, Expr[]>()
  for (const conjunct of conjunctsOf(predicate)) {
    const key = String(fieldsIn([conjunct]).map((field) => field.id))
    const group = groups.get(key)
    if (group === undefined) groups.set(key, [conjunct])
    else group.push(conjunct)
  }
  return groups.size > MAX_GROUPS || canFail(predicate) ? [predicate] : [...groups.values()].map(allOf)
}

function runTests(tests: readonly Test[], batch: Batch, arena: Arena): Int32Array {
  let rows: Int32Array | undefined
  for (const { positions, select } of tests) {
    const columns = pickColumns(batch, positions)
    rows =
      rows === undefined || rows.length === batch.length
        ? select(columns, arena)
        : takeInt32(rows, select(gather(columns, rows, arena), arena), arena)
    if (rows.length === 0) break
  }
  return rows ?? rowNumbers(batch.length, 0, arena)
}

function keyTest({ key, test }: KeyTest, input: readonly Field[]): Test {
  const fields = fieldsIn([key])
  const keysOf = compileProjection([key], fields)
  return { positions: positionsOf(fields, input), select: (batch, arena) => test(keysOf(batch, arena)[0]!, arena) }
}

/** Against a comparison. */
const KEY_TEST_COST = 2

/** Whatever leaves very few rows goes first; then comparisons and keys by what they leave; and text, which costs the most. */
function rank({ conjuncts, isText, share }: Trial): number {
  if (isText) return 1 + KEY_TEST_COST + share
  return share < GATHER_NUMBERS_BELOW ? share : 1 + (conjuncts === undefined ? share * KEY_TEST_COST : share)
}

/** Filters with one fused kernel or, where a sample shows that it pays, in passes over fewer and fewer rows. */
export function selector(predicate: Expr, keys: readonly KeyTest[], input: readonly Field[]): Selector {
  const keyTests = keys.map((condition) => keyTest(condition, input))
  const known = new Map<string, Test>()
  let groups: Expr[] | undefined

  function testOf(exprs: readonly Expr[]): Test {
    const name = String(exprs.map((expr) => groups?.indexOf(expr)))
    if (!known.has(name)) {
      const fields = fieldsIn(exprs)
      known.set(name, { positions: positionsOf(fields, input), select: compileFilter(allOf(exprs), fields) })
    }
    return known.get(name)!
  }

  function arrange(parts: readonly Expr[], batch: Batch, arena: Arena): Test[] {
    const tryOut = (test: Test, conjuncts?: Expr): Trial => ({
      test,
      conjuncts,
      isText: test.positions.some((position) => batch.columns[position]!.layout === 'bytes'),
      share: runTests([test], batch, arena).length / batch.length,
    })
    const trials = [
      ...parts.map((part) => tryOut(testOf([part]), part)),
      ...keyTests.map((test) => tryOut(test)).filter(({ share }) => share < USEFUL_KEYS_BELOW),
    ]
    const stages: Trial[][] = []
    let left = 1
    for (const trial of trials.sort((a, b) => rank(a) - rank(b))) {
      const fuses = trial.conjuncts !== undefined && stages.at(-1)?.[0]?.conjuncts !== undefined
      if (!fuses || left < (trial.isText ? GATHER_TEXT_BELOW : GATHER_NUMBERS_BELOW)) stages.push([])
      stages.at(-1)!.push(trial)
      left *= trial.share
    }
    return stages.map((stage) =>
      stage.length === 1 ? stage[0]!.test : testOf(parts.filter((part) => stage.some((t) => t.conjuncts === part))),
    )
  }

  let tests = predicate === TRUE ? [] : [testOf([predicate])]
  // A small input has one morsel and no keys, and so no trial.
  let untilTrial = keys.length > 0 ? 0 : 1
  return (batch, arena) => {
    if (untilTrial-- === 0) {
      groups ??= groupsOf(predicate)
      if (groups.length > 1 || keyTests.length > 0) {
        tests = arrange(groups, batch, arena)
        untilTrial = MORSELS_BETWEEN_TRIALS
      }
    }
    return runTests(tests, batch, arena)
  }
}
