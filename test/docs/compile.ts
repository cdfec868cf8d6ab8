import { join } from 'node:path'
import * as downdraft from 'downdraft'
import ts from 'typescript'
import * as fixtures from './fixtures.js'
import { type Block, type Page, root } from './pages.js'

/** A TypeScript block as a module, which imports what the block takes for granted and exports what it declares. */
export interface Example {
  readonly page: Page
  readonly block: Block
  /** How later examples import it. */
  readonly specifier: string
  /** The specifiers of the names that it takes for granted. */
  readonly needs: readonly string[]
  /** With the page's line numbers. */
  readonly source: string
}

export const parse = (text: string) => ts.createSourceFile('example.ts', text, ts.ScriptTarget.Latest, true)

function boundNames(node: ts.Node): string[] {
  if (ts.isImportDeclaration(node)) return node.importClause ? boundNames(node.importClause) : []
  if (ts.isVariableStatement(node)) return node.declarationList.declarations.flatMap(boundNames)
  if (ts.isImportClause(node)) return [node.name, node.namedBindings].flatMap((part) => (part ? boundNames(part) : []))
  if ('elements' in node) return (node.elements as ts.Node[]).flatMap(boundNames)
  if ('name' in node) return boundNames(node.name as ts.Node)
  return ts.isIdentifier(node) ? [node.text] : []
}

function identifiersIn(node: ts.Node, found = new Set<string>()): Set<string> {
  if (ts.isIdentifier(node)) found.add(node.text)
  node.forEachChild((child) => void identifiersIn(child, found))
  return found
}

/**
 * A name comes from the page's earlier blocks, or else from the fixtures. Only a page with no import from the library
 * gets the library's names unasked, so that one with imports can be copied as it stands.
 */
export function examplesOf(page: Page): Example[] {
  const blocks = page.blocks.filter(({ info }) => info === 'ts')
  const origins = new Map<string, string>()
  if (!blocks.some(({ text }) => text.includes("from 'downdraft'"))) {
    for (const name of Object.keys(downdraft)) origins.set(name, 'downdraft')
  }
  for (const name of Object.keys(fixtures)) origins.set(name, './fixtures.js')

  return blocks.map((block) => {
    const file = parse(block.text)
    const declared = file.statements.flatMap(boundNames)
    const given = [...identifiersIn(file)].filter((name) => origins.has(name) && !declared.includes(name))
    const needs = given.map((name) => origins.get(name)!)
    const imports = given.map((name, i) => `import { ${name} } from '${needs[i]}';`)
    const specifier = `./${page.path.replaceAll('/', '-')}-${block.line}.js`
    for (const name of declared) origins.set(name, specifier)
    const source = `${imports.join('')}${'\n'.repeat(block.line - 1)}${block.text}export { ${declared} }`
    return { page, block, specifier, needs, source }
  })
}

/** Checks all examples in one program, with the library's own strict options. Each error starts `page:line: `. */
export function typeErrors(examples: readonly Example[]): string[] {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), ts.sys.readFile)
  const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, root)
  Object.assign(options, {
    rootDir: root,
    declaration: false,
    // The added imports and exports do not tell types from values.
    verbatimModuleSyntax: false,
    paths: {
      downdraft: [join(root, 'src/index.ts')],
      'downdraft/cluster': [join(root, 'src/cluster/index.ts')],
      'downdraft/testing': [join(root, 'src/testing.ts')],
    },
  })
  const fixturesFile = join(root, 'test/docs/fixtures.ts')
  const files = new Map(examples.map((each) => [join(root, 'test/docs', each.specifier.replace(/js$/, 'ts')), each]))
  const host = ts.createCompilerHost(options)
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors
  host.fileExists = (path) => files.has(join(path)) || ts.sys.fileExists(path)
  host.readFile = (path) => files.get(join(path))?.source ?? ts.sys.readFile(path)
  const ambient = fileNames.filter((name) => name.endsWith('.d.ts'))
  const program = ts.createProgram([...ambient, fixturesFile, ...files.keys()], options, host)

  // The fixtures are checked too, since an error there could turn a frame into `any`.
  return [fixturesFile, ...files.keys()].flatMap((path) => {
    const file = program.getSourceFile(path)!
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => {
      const line = file.getLineAndCharacterOfPosition(error.start ?? 0).line + 1
      return `${files.get(path)?.page.path ?? path}:${line}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`
    })
  })
}
