import { fail } from '../errors.js'
import { call, type Expr } from '../expr.js'
import { describe, type One, wrongType } from './rule.js'

export const structRules = {
  struct(args: readonly Expr[], { names }: { readonly names: readonly string[] }): Expr {
    return call('struct', args, { kind: 'struct', fields: args.map(({ type }, i) => ({ name: names[i]!, type })) })
  },
  field([arg]: One, { name }: { readonly name: string }): Expr {
    if (arg.type.kind !== 'struct') return wrongType('struct.field', 'a struct', arg)
    const index = arg.type.fields.findIndex((field) => field.name === name)
    if (index < 0) fail('INVALID_ARGUMENT', `struct.field found no field "${name}" in ${describe(arg)}.`)
    return call('field', [arg], arg.type.fields[index]!.type, { index })
  },
}
