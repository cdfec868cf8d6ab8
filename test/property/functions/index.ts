import type { FunctionEntry } from '../term.js'
import arithmetic from './arithmetic.js'
import cast from './cast.js'
import compare from './compare.js'
import logic from './logic.js'
import maths from './maths.js'
import nested from './nested.js'
import strings from './strings.js'
import time from './time.js'
import user from './user.js'

export const functions: readonly FunctionEntry[] = [
  arithmetic,
  cast,
  compare,
  logic,
  strings,
  maths,
  nested,
  user,
  time,
].flatMap(Object.values)
