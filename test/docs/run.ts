import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { format } from 'node:util'
import { closeConnections, LazyFrame } from 'downdraft'
import ts from 'typescript'
import { vi } from 'vitest'
import { type Example, parse } from './compile.js'
import { needsOutsideService, prepare, withStandIns } from './stand-ins.js'

const AsyncFunction = (async () => {}).constructor

/** Without those that need an outside service or a test file around them, and those that build on these. */
export function runnable(examples: readonly Example[]): Example[] {
  const leftOut = new Set<string>()
  for (const { block, needs, specifier } of examples) {
    const cannotRun = needsOutsideService(block.text) || block.text.includes("from '../support/")
    if (cannotRun || needs.some((each) => leftOut.has(each))) leftOut.add(specifier)
  }
  return examples.filter(({ specifier }) => !leftOut.has(specifier))
}

/** The example as a function body, which hands the value of each bare expression to `keep`. */
function bodyOf({ source }: Example): string {
  const text = withStandIns(source)
  const kept = parse(text).statements.map((statement) =>
    ts.isExpressionStatement(statement) ? `keep(${statement.expression.getText()})` : statement.getText(),
  )
  return ts.transpile(kept.join(';\n'), { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 })
}

/**
 * Runs one page's examples in order, in a folder of their own, and gives what each one printed. Building a frame checks
 * little, so every frame that they built is collected at the end.
 */
export async function runPage(examples: readonly Example[]): Promise<Map<Example, string>> {
  const [home, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), 'downdraft-docs-'))]
  const lines: string[] = []
  const log = (...values: unknown[]) => void lines.push(format(...values))
  const spies = [
    vi.spyOn(console, 'log').mockImplementation(log),
    vi.spyOn(process.stderr, 'write').mockReturnValue(true),
  ]
  const printed = new Map<Example, string>()
  const modules = new Map<string, object>()
  const built: [Example, unknown][] = []
  const blame = (example: Example) => (cause: Error) => {
    throw new Error(`${example.page.path}:${example.block.line}: ${cause.message}`, { cause })
  }
  process.chdir(folder)
  try {
    await prepare(examples[0]!.page.path)
    for (const example of examples) {
      const body = bodyOf(example)
      const imported = [...body.matchAll(/require\("(.+?)"\)/g)].map((match) => match[1]!)
      for (const name of imported) modules.set(name, modules.get(name) ?? (await import(/* @vite-ignore */ name)))

      const exports = {}
      const keep = (value: unknown) => built.push([example, value])
      // With a console of its own, a listener that an example leaves behind cannot print into another page.
      const run = AsyncFunction('require', 'exports', 'keep', 'console', body)
      await run((name: string) => modules.get(name), exports, keep, { log }).catch(blame(example))
      modules.set(example.specifier, exports)
      Object.values(exports).forEach(keep)
      printed.set(example, lines.splice(0).join('\n'))
    }
    for (const [example, value] of built) if (value instanceof LazyFrame) await value.collect().catch(blame(example))
    return printed
  } finally {
    for (const spy of spies) spy.mockRestore()
    await closeConnections()
    process.chdir(home)
    rmSync(folder, { recursive: true })
  }
}
