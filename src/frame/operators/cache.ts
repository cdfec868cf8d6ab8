import { cacheResolver } from '../../sources/cache/cache.js'
import { checkOptions, checkString, invalid } from '../arguments.js'
import { fieldFinder } from '../bind/columns.js'
import { type Recipe, stepRecipe, tableRecipe } from '../recipe.js'
import { describe, run } from '../run.js'
import type { OneOrMany } from '../types/exprs.js'
import { select } from './columns.js'
import { sort } from './rows.js'

/** The options of `cache`. */
export interface CacheOptions<Name extends string = string> {
  /** Columns that identify a row. They line up columns that are fetched at different times, and order the result. */
  readonly orderBy: OneOrMany<Name>
}

export function cache(source: Recipe, options: CacheOptions): Recipe {
  const { orderBy } = checkOptions('cache', options, ['orderBy'])
  const key = [...new Set([orderBy].flat().map((name) => checkString('"orderBy" of cache', name)))]
  if (key.length === 0) invalid('"orderBy" of cache', 'at least one column', orderBy)
  const checked = stepRecipe([source], (input) => {
    key.forEach(fieldFinder('cache', input))
    return input
  })
  const sorted = stepRecipe([checked], sort(key, {}))
  return tableRecipe(
    cacheResolver(
      {
        describe: (runOptions) => describe(checked, runOptions),
        fetch: (names, runOptions) => run(stepRecipe([sorted], select(names)), runOptions),
      },
      key,
    ),
  )
}
