import type { StringFunctions } from '../../../core/string-functions.js'
import type { Lowerings } from '../lowering.js'
import { cuts } from './cut.js'
import { parts } from './parts.js'
import { regexes } from './regex.js'

export const strings: Lowerings<keyof StringFunctions> = { ...cuts, ...parts, ...regexes }
