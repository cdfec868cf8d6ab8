import { CamelCasePlugin } from 'kysely'
import { fail } from '../../core/errors.js'
import type { DatabaseScan } from './registry.js'

class CamelCase extends CamelCasePlugin {
  rename(name: string): string {
    return this.camelCase(name)
  }
}

/** The names that a frame gives to the server's columns. */
export function frameNames(serverNames: readonly string[], { query, overrides }: DatabaseScan, source: string) {
  const plugin = 'sql' in query && query.camelCase ? new CamelCase(query.camelCase) : undefined
  const names = serverNames.map((name) => plugin?.rename(name) ?? name)
  const seen = new Set<string>()
  for (const name of names) {
    if (seen.has(name)) {
      fail('DUPLICATE_COLUMN', `${source} has two columns named ${JSON.stringify(name)}. Rename one with AS.`)
    }
    seen.add(name)
  }
  for (const name of overrides.keys()) {
    if (seen.has(name)) continue
    const known = names.map((other) => JSON.stringify(other)).join(', ')
    fail('COLUMN_NOT_FOUND', `The schema option names ${JSON.stringify(name)}, but ${source} has only ${known}.`)
  }
  return names
}
