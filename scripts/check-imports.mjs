// Checks that each folder of src/ imports only from the layers above it, and that the engine imports no driver.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import ts from 'typescript'

const LAYERS = [['core'], ['executor'], ['pushdown'], ['connectors'], ['sources', 'sinks'], ['frame'], ['cluster']]
/** The only packages that these folders may import. */
const PACKAGES = { core: ['apache-arrow'], executor: ['apache-arrow', 'watr'], pushdown: ['kysely'] }

// Entry points stand directly in src/, below every layer.
const folderOf = (path) => (path.includes(sep) ? path.split(sep)[0] : undefined)
const depthOf = (folder) => (folder ? LAYERS.findIndex((layer) => layer.includes(folder)) : LAYERS.length)

function isAllowed(file, specifier) {
  const folder = folderOf(file)
  if (specifier.startsWith('.')) {
    const target = folderOf(join(dirname(file), specifier))
    return target === folder || (depthOf(target) >= 0 && depthOf(target) < depthOf(folder))
  }
  if (/^(node:|#)/.test(specifier)) return true
  return PACKAGES[folder]?.some((name) => `${specifier}/`.startsWith(`${name}/`)) ?? true
}

process.chdir(fileURLToPath(new URL('../src', import.meta.url)))
const files = readdirSync('.', { recursive: true }).filter((file) => file.endsWith('.ts'))
const faults = files.flatMap((file) => {
  if (depthOf(folderOf(file)) < 0) return [`src/${file} is in no layer. Move it, or add its folder to LAYERS.`]
  return ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.filter(({ fileName }) => !isAllowed(file, fileName))
    .map(({ fileName }) => `src/${file} may not import ${fileName}.`)
})

console.log(faults.join('\n') || `The imports of ${files.length} files follow the layers.`)
process.exitCode = faults.length > 0 ? 1 : 0
