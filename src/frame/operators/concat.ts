import { fail } from '../../core/errors.js'
import { type Expr, type Field, literal, newField } from '../../core/expr.js'
import { coerce } from '../../core/functions/coerce.js'
import { supertype } from '../../core/functions/supertype.js'
import type { Plan } from '../../core/plan.js'
import { fieldsOf } from '../../core/plan-tree.js'
import { type DataType, formatType } from '../../core/types.js'
import { checkChoice, checkOptions } from '../arguments.js'

/** The options of `concat`. */
export interface ConcatOptions {
  /** `vertical`, the default, needs the same column names in every frame. `diagonal` fills missing ones with null. */
  readonly how?: 'vertical' | 'diagonal' | undefined
}

/** The columns of all frames in the order in which they first appear, each with a type that holds all its values. */
function combinedFields(inputs: readonly Plan[]): Field[] {
  const found = new Map<string, DataType>()
  for (const [index, input] of inputs.entries()) {
    for (const { name, type } of fieldsOf(input)) {
      const before = found.get(name) ?? type
      found.set(
        name,
        supertype(before, type) ??
          fail(
            'TYPE_MISMATCH',
            `concat cannot stack column "${name}": it is ${formatType(type)} in the frame at index ${index} and ` +
              `${formatType(before)} before that. Cast one of them.`,
          ),
      )
    }
  }
  return [...found].map(([name, type]) => newField(name, type))
}

/** In a loop the first list is the long one, which `concat` copies as a block. */
const joined = <Item>([first, ...rest]: readonly (readonly Item[])[]): Item[] => first!.concat(rest.flat())

export function concatenate(options: ConcatOptions): (...inputs: Plan[]) => Plan {
  const { how = 'vertical' } = checkOptions('concat', options, ['how'])
  checkChoice('"how" of concat', how, ['vertical', 'diagonal'])

  function missing({ name, type }: Field, index: number): Expr {
    if (how === 'diagonal') return literal(null, type)
    return fail(
      'COLUMN_NOT_FOUND',
      `The frame at index ${index} of concat has no column "${name}". Pass { how: 'diagonal' } to fill it with null.`,
    )
  }

  return (...frames) => {
    if (frames.length === 1) return frames[0]!
    const fields = combinedFields(frames)
    const parts = frames.map((input, index) => {
      const byName = new Map(fieldsOf(input).map((field) => [field.name, field]))
      const exprs = fields.map((field) => coerce(byName.get(field.name) ?? missing(field, index), field.type))
      // Frames that are added one by one in a loop make one node, and not a deep chain.
      const isNested = input.kind === 'concat' && exprs.every((expr, i) => expr === input.fields[i])
      return isNested ? input : { inputs: [input], rows: [exprs] }
    })
    return {
      kind: 'concat',
      fields,
      inputs: joined(parts.map((part) => part.inputs)),
      rows: joined(parts.map((part) => part.rows)),
    }
  }
}
