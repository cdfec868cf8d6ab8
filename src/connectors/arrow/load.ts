import { createRequire } from 'node:module'
import type * as Arrow from 'apache-arrow'
import { fail } from '../../core/errors.js'

let arrow: typeof Arrow | undefined

/**
 * Loads apache-arrow on first use, since it takes longer than most queries. The package has a CommonJS and an ES
 * module build whose data types do not recognise each other, so this takes the one that the application uses.
 */
export function loadArrow(): typeof Arrow {
  if (arrow) return arrow
  try {
    const require = createRequire(import.meta.url)
    const commonJs = require.resolve('apache-arrow')
    const startedAsModule = require.main === undefined && process.argv[1] !== undefined
    const usesCommonJs = commonJs in require.cache && !startedAsModule
    arrow = require(usesCommonJs ? commonJs : commonJs.replace(/\.js$/, '.mjs')) as typeof Arrow
    return arrow
  } catch (cause) {
    return fail('MISSING_DEPENDENCY', 'Arrow data needs the package apache-arrow. Run: npm install apache-arrow', cause)
  }
}
