// Bundles the library into dist/. With --worker, writes only the worker's bundle, which the source also loads.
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

// The worker ships as a string, so that it survives a user's bundler.
const worker = await build({ ...node, entryPoints: ['src/worker.ts'], format: 'cjs', write: false })
// Chunks have hashed names, so those of an earlier build would be published too.
if (isFullBuild) rmSync('dist', { recursive: true, force: true })
mkdirSync('dist', { recursive: true })
const partial = `dist/worker-source.${process.pid}.tmp`
writeFileSync(partial, `export default ${JSON.stringify(worker.outputFiles[0].text)}\n`)
renameSync(partial, 'dist/worker-source.js')

if (!process.argv.includes('--worker')) {
  const entryPoints = Object.values(manifest.exports)
    .filter((target) => target.types)
    .map((target) => ({
      in: target.types.replace('dist/types', 'src').replace('.d.ts', '.ts'),
      out: target.default.slice('./dist/'.length, -'.js'.length),
    }))
  const external = ['#worker-source', ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })]
  await build({ ...node, entryPoints, external, format: 'esm', splitting: true, outdir: 'dist' })
}

if (isFullBuild) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc')
  const flags = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types']
  execFileSync(process.execPath, [tsc, ...flags, '--incremental', 'false', '--tsBuildInfoFile', 'null'], {
    stdio: 'inherit',
  })
}
