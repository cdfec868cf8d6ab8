// Checks that the lock file works with any registry and on any processor.
import { readFileSync } from 'node:fs'

const { packages } = JSON.parse(readFileSync(new URL('../package-lock.json', import.meta.url), 'utf8'))
const locked = new Set(Object.keys(packages).map((path) => path.split('node_modules/').at(-1)))

const faults = Object.entries(packages).flatMap(([path, { resolved, optionalDependencies = {} }]) => [
  ...(resolved?.includes('://') ? [`${path} is tied to a registry. Remove its "resolved" field.`] : []),
  ...Object.keys(optionalDependencies)
    .filter((name) => /(linux|darwin)-(x64|arm64)/.test(name) && !locked.has(name))
    .map((name) => `${path} lacks its platform build ${name}.`),
])

console.log(faults.join('\n') || 'The lock file is portable.')
process.exitCode = faults.length > 0 ? 1 : 0
