import { fail } from '../../core/errors.js'

/** For an overwrite whose `DELETE` a foreign key would pass on to another table. */
export function failToCascade(label: string, child: string): never {
  return fail(
    'UNSUPPORTED',
    `Overwriting ${label} would also delete or change rows of ${child}, through its foreign key. Use the mode upsert.`,
  )
}
