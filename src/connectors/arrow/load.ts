import { createRequire } from 'node:module'
import * as Arrow from 'apache-arrow'

const require = createRequire(import.meta.url)

/**
 * The application's own apache-arrow. The package has a CommonJS and an ES module build whose data types do not
 * recognise each other. The latter is imported eagerly, since a loader such as tsx gives `require` a second copy of it.
 */
export function loadArrow(): typeof Arrow {
  return require.main === undefined ? Arrow : require('apache-arrow')
}
