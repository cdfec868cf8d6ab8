// Node loads the source itself, compiled once for the run. That halves the start of each test file, and spares the getter
// that vitest puts in every call between two modules.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

export const COMPILED = fileURLToPath(new URL(`../../.compiled/${process.pid}`, import.meta.url))

export default async function compile() {
  execFileSync(process.execPath, ['scripts/build.mjs', '--worker'], { stdio: 'inherit' })
  await build({ entryPoints: ['src/**/*.ts'], outdir: COMPILED, format: 'esm', target: 'node20.19', sourcemap: true })
  return () => rmSync(COMPILED, { recursive: true })
}
