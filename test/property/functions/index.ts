import type { FunctionEntry } from '../term.js'
import arithmetic from './arithmetic.js'
import cast from './cast.js'
import compare from './compare.js'
import logic from './logic.js'

export const functions: readonly FunctionEntry[] = [arithmetic, cast, compare, logic].flatMap(Object.values)
