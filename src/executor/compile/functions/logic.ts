import { bitmapBytes, isValid } from '../../../core/bitmap.js'
import {
  type BytesColumn,
  type Column,
  dictionaryColumn,
  type FixedColumn,
  newDictionary,
} from '../../../core/column.js'
import { columnFromScalars } from '../../../core/column-scalars.js'
import { concatColumns } from '../../../core/concat.js'
import { type Call, call, type Expr, type Literal, literal } from '../../../core/expr.js'
import { take } from '../../../core/take.js'
import { type DataType, isBytes, types } from '../../../core/types.js'
import type { ColumnContext, Lowering, Lowerings } from '../lowering.js'
import { ALL, and, type Mask, not, or, without } from '../simd/masks.js'
import type { Step } from '../simd/step.js'
import { isKernelType, selectValue, type Value } from '../simd/values.js'
import { chooseBytes } from '../text/combine.js'

const falsehood = (step: Step, value: Value): Mask => without(step, value.valid, value.truth)

/** Turns a call on any number of arguments into nested calls on two. */
function pairwise(expr: Call, kernel: (step: Step, a: Value, b: Value) => Partial<Value>): Lowering {
  if (expr.args.length === 2) return { kernel, seesNulls: true }
  return { rewrite: expr.args.reduce((left, right) => ({ ...expr, args: [left, right] })) }
}

/** `decides` gives the rows on which one side alone settles the answer. */
function connective(combine: typeof and, decides: (step: Step, value: Value) => Mask) {
  return (expr: Call): Lowering =>
    pairwise(expr, (step, a, b) => {
      const known = and(step, a.valid, b.valid)
      return {
        truth: combine(step, a.truth, b.truth),
        valid: known === ALL ? ALL : or(step, known, or(step, decides(step, a), decides(step, b))),
        failed: or(step, a.failed, without(step, b.failed, decides(step, a))),
      }
    })
}

const choicesOf = (column: Column): Int32Array => (column as FixedColumn).values as Int32Array

function chooseRows([choice, ...branches]: readonly Column[], context: ColumnContext): Column {
  const { length, arena } = context
  const choices = choicesOf(choice!)
  if (isBytes(branches[0]!.type)) return chooseBytes(choices, choice!.validity, branches, context)
  const counts = new Int32Array(branches.length + 1)
  const branchOf = (row: number) => (isValid(choice!.validity, row) ? choices[row]! : 0)
  for (let row = 0; row < length; row++) counts[branchOf(row) + 1]!++
  for (let i = 1; i < counts.length; i++) counts[i]! += counts[i - 1]!
  const [next, rows, places] = [counts.slice(), arena.allocate(Int32Array, length), arena.allocate(Int32Array, length)]
  for (let row = 0; row < length; row++) {
    places[row] = next[branchOf(row)]!++
    rows[places[row]!] = row
  }
  const parts = branches.flatMap((branch, i) =>
    counts[i] === counts[i + 1] ? [] : [take(branch, rows.subarray(counts[i], counts[i + 1]))],
  )
  return take(concatColumns(branches[0]!.type, parts), places)
}

/** Among literal strings, the number of the branch is already a dictionary index. */
function chooseLiterals(choice: Expr, branches: readonly Literal[], type: DataType): Lowering {
  const values = branches.map(({ value }) => value ?? '')
  const dictionary = newDictionary(
    columnFromScalars(values, type) as BytesColumn,
    new Set(values).size === values.length && type.kind === 'string',
  )
  const nulls = branches.some(({ value }) => value === null)
  return {
    args: [choice],
    columns([column], { length, arena }) {
      const choices = choicesOf(column!)
      if (!nulls) return dictionaryColumn(choices, dictionary)
      const validity = arena.allocate(Uint8Array, bitmapBytes(length)).fill(0)
      for (let row = 0; row < length; row++) {
        if (branches[choices[row]!]!.value !== null) validity[row >>> 3]! |= 1 << (row & 7)
      }
      return dictionaryColumn(choices, dictionary, validity)
    },
  }
}

/** For strings and nested values: a kernel numbers each row's branch, and the rows are then gathered. */
function choose(conditions: readonly Expr[], branches: readonly Expr[], type: DataType): Lowering {
  const numbers = branches.map((branch, i): Expr => {
    const number = literal(BigInt(i), types.int32)
    // Looking at the branch makes its number fail where it does.
    return branch.kind === 'call'
      ? call('when', [call('isNull', [branch], types.boolean), number, number], types.int32)
      : number
  })
  const pairs = conditions.flatMap((condition, i) => [condition, numbers[i]!])
  const choice = call('when', [...pairs, numbers.at(-1)!], types.int32)
  if (isBytes(type) && branches.every((branch) => branch.kind === 'literal'))
    return chooseLiterals(choice, branches, type)
  return { args: [choice, ...branches], columns: chooseRows, seesNulls: true, firstDecides: true }
}

function when(expr: Call<'when'>): Lowering {
  const { args, type } = expr
  if (!isKernelType(type)) {
    const conditions = args.filter((_, i) => i % 2 === 0 && i < args.length - 1)
    return choose(conditions, [...args.filter((_, i) => i % 2 === 1), args.at(-1)!], type)
  }
  if (args.length === 3) {
    return {
      seesNulls: true,
      kernel(step, condition, then, otherwise) {
        const value = selectValue(step, condition.truth, then, otherwise)
        return { ...value, failed: or(step, condition.failed, value.failed) }
      },
    }
  }
  let rewrite = args.at(-1)!
  for (let i = args.length - 3; i >= 0; i -= 2) rewrite = { ...expr, args: [args[i]!, args[i + 1]!, rewrite] }
  return { rewrite }
}

function coalesce(expr: Call<'coalesce'>): Lowering {
  if (!isKernelType(expr.type)) {
    const conditions = expr.args.slice(0, -1).map((arg) => call('isNotNull', [arg], types.boolean))
    return choose(conditions, expr.args, expr.type)
  }
  return pairwise(expr, (step, a, b) => ({
    ...selectValue(step, a.valid, a, b),
    valid: or(step, a.valid, b.valid),
    failed: or(step, a.failed, without(step, b.failed, a.valid)),
  }))
}

export const logic: Lowerings<'and' | 'or' | 'not' | 'isNull' | 'isNotNull' | 'when' | 'coalesce'> = {
  and: connective(and, falsehood),
  or: connective(or, (_, value) => value.truth),
  not: () => ({ kernel: (step, value) => ({ truth: not(step, value.truth) }) }),
  isNull: () => ({ seesNulls: true, kernel: (step, { valid, failed }) => ({ truth: not(step, valid), failed }) }),
  isNotNull: () => ({ seesNulls: true, kernel: (_, { valid, failed }) => ({ truth: valid, failed }) }),
  when,
  coalesce,
}
