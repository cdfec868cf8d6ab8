import { type Call, call, type Expr, literal } from '../expr.js'
import type { StringFunctions } from '../string-functions.js'
import { type DataType, isInteger, MAX_PRECISION, types } from '../types.js'
import { castRules } from './cast.js'
import { coerce } from './coerce.js'
import { type One, type Two, wrongType } from './rule.js'

const LONGEST = literal(2n ** 31n, types.uint64)

function asText(operation: string, expr: Expr): Expr {
  const { kind } = expr.type
  return kind === 'string' || kind === 'null' ? coerce(expr, types.string) : wrongType(operation, 'a string', expr)
}

function asCount(operation: string, expr: Expr, type: DataType): Expr {
  return isInteger(expr.type) || expr.type.kind === 'null'
    ? coerce(expr, type)
    : wrongType(operation, 'an integer', expr)
}

const texts = (operation: string, args: readonly Expr[]): Expr[] => args.map((arg) => asText(operation, arg))

/** The rule of a function whose arguments are all strings. */
function ofTexts<Name extends keyof StringFunctions>(fn: Name, type: DataType) {
  return (args: readonly Expr[], options: StringFunctions[Name]): Expr =>
    ({ kind: 'call', fn, args: texts(fn, args), options, type }) as Call
}

function parse(operation: string, text: Expr, type: DataType, strict: boolean): Expr {
  return castRules.cast([asText(operation, text)], { type, strict })
}

export const stringRules = {
  'str.contains': ofTexts('str.contains', types.boolean),
  'str.startsWith': ofTexts('str.startsWith', types.boolean),
  'str.endsWith': ofTexts('str.endsWith', types.boolean),
  'str.matches': ofTexts('str.matches', types.boolean),
  'str.extract': ofTexts('str.extract', types.string),
  'str.replace': ofTexts('str.replace', types.string),
  'str.toLowercase': ofTexts('str.toLowercase', types.string),
  'str.toUppercase': ofTexts('str.toUppercase', types.string),
  'str.stripChars': ofTexts('str.stripChars', types.string),
  'str.stripPrefix': ofTexts('str.stripPrefix', types.string),
  'str.stripSuffix': ofTexts('str.stripSuffix', types.string),
  'str.jsonPathMatch': ofTexts('str.jsonPathMatch', types.string),
  'str.countMatches': ofTexts('str.countMatches', types.int64),
  'str.find': ofTexts('str.find', types.int64),
  'str.lenChars': ofTexts('str.lenChars', types.int64),
  'str.lenBytes': ofTexts('str.lenBytes', types.int64),
  'str.extractAll': ofTexts('str.extractAll', types.list(types.string)),
  'str.split': ofTexts('str.split', types.list(types.string)),
  'str.pad': ([text, length]: Two, options: StringFunctions['str.pad']): Expr =>
    call('str.pad', [asText('Padding', text), asCount('Padding', length, types.uint64)], types.string, options),
  'str.toInteger': ([text]: One, options: StringFunctions['str.toInteger']): Expr =>
    options.base === 10
      ? parse('str.toInteger', text, types.int64, options.strict)
      : call('str.toInteger', [asText('str.toInteger', text)], types.int64, options),
  'str.toDecimal': ([text]: One, { scale, strict }: { readonly scale: number; readonly strict: boolean }): Expr =>
    parse('str.toDecimal', text, types.decimal(MAX_PRECISION, scale), strict),
  concatStr(args: readonly Expr[], options: StringFunctions['concatStr']): Expr {
    const parts = args.map((arg) => castRules.cast([arg], { type: types.string, strict: true }))
    return call('concatStr', parts, types.string, options)
  },
  'str.slice'([text, offset, length]: readonly [Expr, Expr, Expr?]): Expr {
    const args = [asText('str.slice', text), asCount('str.slice', offset, types.int64)]
    if (length !== undefined && length.type.kind !== 'null') {
      const count = asCount('str.slice', length, types.uint64)
      args.push(count.kind === 'literal' ? count : call('coalesce', [count, LONGEST], types.uint64))
    }
    return call('str.slice', args, types.string)
  },
}
