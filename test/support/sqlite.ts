import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { afterAll } from 'vitest'

/** An empty database file, open for writing until the test file ends. */
export function sqliteFile() {
  const folder = mkdtempSync(join(tmpdir(), 'downdraft-sqlite-'))
  const path = join(folder, 'test.db')
  const db = new Database(path)
  db.pragma('synchronous = off')
  afterAll(() => {
    db.close()
    rmSync(folder, { recursive: true })
  })
  return { db, folder, path, url: `sqlite:${path}` }
}
