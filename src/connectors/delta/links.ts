import { realpath } from 'node:fs/promises'
import { sep } from 'node:path'
import { fail } from '../../core/errors.js'
import type { Storage } from '../storage/storage.js'

const AT_ONCE = 256

/** Where each local path leads, past any links. One that leads nowhere gives `undefined`. */
export async function realPaths(paths: readonly string[]): Promise<(string | undefined)[]> {
  const real = (path: string) =>
    realpath(path).then(
      (found) => found.replaceAll(sep, '/'),
      () => undefined,
    )
  const found: (string | undefined)[] = []
  for (let start = 0; start < paths.length; start += AT_ONCE) {
    found.push(...(await Promise.all(paths.slice(start, start + AT_ONCE).map(real))))
  }
  return found
}

/** A link in a table's folder can lead anywhere, just as a path in its log can. The folder itself may be a link. */
export async function refuseOutsideLinks(storage: Storage, root: string, paths: readonly string[]): Promise<void> {
  if (!storage.isLocal) return
  const [realRoot, ...targets] = await realPaths([root, ...paths])
  const outside = targets.findIndex((target) => target !== undefined && !target.startsWith(`${realRoot}/`))
  if (outside < 0) return
  fail(
    'SOURCE_FAILED',
    `"${paths[outside]}" leads through a link to a file outside the table. If you trust the table, ` +
      'read it with { allowOutsidePaths: true }.',
  )
}
