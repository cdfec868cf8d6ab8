import type { Target } from './target.js'

/**
 * Opens a target from the `connector` of a source's `Database`, so that reads and writes share their connections.
 * Each engine is listed by its `name` in sources/database.ts.
 */
export const TARGETS: Readonly<Record<string, (connector: never) => Promise<Target>>> = {
  // One line for each engine.
}
