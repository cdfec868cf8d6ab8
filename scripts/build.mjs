// Bundles the library into dist/. With --worker, writes only the bundled scripts, which the source also loads.
// With --no-types, leaves out the type declarations.
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const node = { bundle: true, platform: 'node', target: 'node20.19' }
const isFullBuild = process.argv.length === 2
const manifest = JSON.parse(readFileSync('package.json', 'utf8'))

// Chunks have hashed names, so those of an earlier build would be published too.
if (isFullBuild) rmSync('dist', { recursive: true, force: true })
mkdirSync('dist', { recursive: true })

// What runs on another thread or in another process ships as a string, so that it survives a user's bundler.
const scripts = { '#worker-source': 'src/worker.ts', '#sqlite-reader-source': 'src/connectors/sqlite/main.ts' }
for (const [name, entry] of Object.entries(scripts)) {
  const { outputFiles } = await build({ ...node, entryPoints: [entry], format: 'cjs', write: false })
  const partial = `${manifest.imports[name]}.${process.pid}.tmp`
  writeFileSync(partial, `export default ${JSON.stringify(outputFiles[0].text)}\n`)
  renameSync(partial, manifest.imports[name])
}

if (!process.argv.includes('--worker')) {
  const entryPoints = Object.values(manifest.exports)
    .filter((target) => target.types)
    .map((target) => ({
      in: target.types.replace('dist/types', 'src').replace('.d.ts', '.ts'),
      out: target.default.slice('./dist/'.length, -'.js'.length),
    }))
  // All entries are built together, so that they share their classes.
  entryPoints.push({ in: 'src/cluster/bin.ts', out: 'downdraft-worker' })
  const external = Object.keys({ ...scripts, ...manifest.dependencies, ...manifest.peerDependencies })
  await build({ ...node, entryPoints, external, format: 'esm', splitting: true, outdir: 'dist' })
}

if (isFullBuild) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc')
  const flags = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types']
  execFileSync(process.execPath, [tsc, ...flags, '--incremental', 'false', '--tsBuildInfoFile', 'null'], {
    stdio: 'inherit',
  })
}
