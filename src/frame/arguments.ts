import { inspect } from 'node:util'
import { type Duration, isNegativeDuration, parseDuration } from '../core/duration.js'
import { fail } from '../core/errors.js'
import { type DataType, types } from '../core/types.js'

/** Objects are not shown, since they may hold a secret. */
function show(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${value.length}`
  if (typeof value === 'function') return 'a function'
  return typeof value === 'object' && value !== null ? 'an object' : inspect(value, { maxStringLength: 60 })
}

export function invalid(subject: string, needed: string, value: unknown): never {
  return fail('INVALID_ARGUMENT', `${subject} must be ${needed}, but is ${show(value)}.`)
}

export function checkString(subject: string, value: unknown): string {
  return typeof value === 'string' ? value : invalid(subject, 'a string', value)
}

/** Reads one column name or several. */
export function checkNames(subject: string, names: unknown): string[] {
  return [names].flat().map((name) => (typeof name === 'string' ? name : invalid(subject, 'column names', name)))
}

export function checkBoolean(subject: string, value: unknown): boolean {
  return typeof value === 'boolean' ? value : invalid(subject, 'true or false', value)
}

export function checkFunction<Fn>(subject: string, value: Fn): Fn {
  return typeof value === 'function' ? value : invalid(subject, 'a function', value)
}

export function checkInteger(subject: string, value: unknown, least = -Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number
  return invalid(subject, least === -Infinity ? 'a whole number' : `a whole number of at least ${least}`, value)
}

export function checkChoice<Choice extends string>(
  subject: string,
  value: unknown,
  choices: readonly Choice[],
): Choice {
  return choices.find((choice) => choice === value) ?? invalid(subject, `one of ${choices.join(', ')}`, value)
}

export function checkType(subject: string, type: DataType): DataType {
  return Object.hasOwn(types, type?.kind) ? type : invalid(subject, 'a data type such as types.int64', type)
}

/** Reads a duration that is not negative. */
export function checkSpan(subject: string, text: string): Duration {
  const duration = parseDuration(text)
  return isNegativeDuration(duration) ? invalid(subject, 'a duration that is not negative', text) : duration
}

export function checkObject<Value>(subject: string, value: Value): Value {
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value)
  return isObject ? value : invalid(subject, 'an object', value)
}

/** Refuses an unknown option, since ignoring a misspelt one would silently change the answer. */
export function checkOptions<Options extends object>(
  operation: string,
  options: Options,
  known: readonly (keyof Options & string)[],
): Options {
  for (const name of Object.keys(checkObject(`The options of ${operation}`, options))) {
    if (known.some((option) => option === name)) continue
    fail('INVALID_ARGUMENT', `${operation} has no option "${name}". Its options are ${known.join(', ')}.`)
  }
  return options
}
