import type { StringFunctions } from '../../../core/string-functions.js'
import type { Lowerings } from '../lowering.js'
import { combinations } from './combine.js'
import { cuts } from './cut.js'
import { jsonPaths } from './json-path.js'
import { letterCases } from './letter-case.js'
import { numbers } from './numbers.js'
import { parts } from './parts.js'
import { regexes } from './regex.js'

export const strings: Lowerings<keyof StringFunctions> = {
  ...combinations,
  ...cuts,
  ...jsonPaths,
  ...letterCases,
  ...numbers,
  ...parts,
  ...regexes,
}
