// Installs the package outside the checkout, from a tarball and from a git URL, and runs a typed query with each.
// The git install sees only what is committed.
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const QUERY = `
import { col, lazyFrame } from 'downdraft'

const frame = await lazyFrame({ key: ['a', 'b', 'a'], value: [1, 2, 3] })
  .filter(col('key').eq('a'))
  .groupBy('key')
  .agg(col('value').sum())
  .collect()
const total: number | null | undefined = frame.toRows()[0]?.value
if (total !== 4 || frame.toArrow().numRows !== 1) throw new Error(\`Wrong result: \${frame}\`)
`

const checkout = fileURLToPath(new URL('..', import.meta.url))
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc')
const scratch = mkdtempSync(join(tmpdir(), 'downdraft-install-'))
const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: 'inherit' })

function check(name, specifier) {
  const project = join(scratch, name)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }')
  writeFileSync(join(project, 'query.ts'), QUERY)
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', specifier)
  run(project, process.execPath, tsc, '--strict', '--skipLibCheck', '--module', 'nodenext', 'query.ts')
  run(project, process.execPath, 'query.js')
  console.log(`Installed from ${name}, the package runs a query.`)
}

try {
  run(checkout, 'npm', 'pack', '--silent', '--pack-destination', scratch)
  check('tarball', join(scratch, readdirSync(scratch)[0]))
  check('git', `git+${pathToFileURL(checkout)}`)
} finally {
  rmSync(scratch, { recursive: true })
}
