import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { examplesOf, typeErrors } from './compile.js'
import { pages, parsePage, root } from './pages.js'
import { runnable, runPage } from './run.js'

const pageWith = (...blocks) => parsePage('wrong.md', blocks.map((text) => `\`\`\`ts\n${text}\n\`\`\`\n`).join(''))

function brokenLinks({ path, links }) {
  return links.filter((link) => {
    if (/^https?:/.test(link)) return false
    const [file, anchor] = link.split('#')
    const target = file ? posix.join(posix.dirname(path), file) : path
    if (anchor === undefined) return !existsSync(join(root, target))
    return !pages.find((page) => page.path === target)?.anchors.includes(anchor)
  })
}

test('every relative link leads to a file, and to a heading where it names one', () => {
  expect(pages.flatMap((page) => brokenLinks(page).map((link) => `${page.path}: ${link}`))).toEqual([])
  const links = ['nowhere.md', 'docs/cache.md#nowhere', '#nowhere']
  expect(brokenLinks({ path: 'README.md', links })).toEqual(links)
})

test('the README links every page', () => {
  const [readme, ...others] = pages
  expect(others.map(({ path }) => path).filter((path) => !readme.links.includes(path))).toEqual([])
})

test('no block escapes the checks under another name', () => {
  const known = ['ts', 'sh', 'sql', 'text', 'text output']
  const unknown = pages.flatMap(({ path, blocks }) =>
    blocks.filter(({ info }) => !known.includes(info)).map(({ line }) => `${path}:${line}`),
  )
  expect(unknown).toEqual([])
})

test('every block compiles, and a wrong one does not', () => {
  const wrong = pageWith("import { col } from 'downdraft'", "trades.select(col('prise'))", 'trades.select(len())')
  const errors = typeErrors([...pages, wrong].flatMap(examplesOf))
  expect(errors.map((error) => error.replace(/^(wrong\.md:\d+).*/s, '$1'))).toEqual(['wrong.md:5', 'wrong.md:8'])
})

test('a block that builds a frame which cannot run fails', async () => {
  const wrong = pageWith("const unknown = scanDb({ table: 'trades' }, url)", "unknown.select('prise')")
  await expect(runPage(examplesOf(wrong))).rejects.toThrow(/^wrong\.md:5: .*prise/)
})

describe('the blocks run, print the output and send the SQL that their page shows', () => {
  for (const page of pages) {
    const examples = runnable(examplesOf(page))
    if (examples.length === 0) continue

    test(page.path, async () => {
      const sent = []
      const record = ({ query }) => sent.push(query)
      subscribe('downdraft:scan:end', record)
      onTestFinished(() => void unsubscribe('downdraft:scan:end', record))

      const printed = await runPage(examples)
      for (const { info, text, line } of page.blocks) {
        const example = examples.findLast(({ block }) => block.line < line)
        const place = `${page.path}:${line}`
        if (info === 'text output') expect.soft(printed.get(example), place).toBe(text.trimEnd())
        if (info === 'sql') expect.soft(sent, place).toContain(text.trim().replace(/\s+/g, ' '))
      }
    })
  }
})
