import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('../..', import.meta.url))

export interface Block {
  /** What follows the opening fence, such as `ts` or `text output`. */
  readonly info: string
  readonly text: string
  /** The page's line on which the text starts. */
  readonly line: number
}

export interface Page {
  /** From the repository's root. */
  readonly path: string
  readonly blocks: readonly Block[]
  readonly links: readonly string[]
  readonly anchors: readonly string[]
}

const FENCED = /^( *)```(.*)\n([\s\S]*?)^\1```$/gm

/** As GitHub makes it. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-')

export function parsePage(path: string, markdown: string): Page {
  const prose = markdown.replace(FENCED, '')
  return {
    path,
    blocks: [...markdown.matchAll(FENCED)].map((match) => ({
      info: match[2]!,
      text: match[3]!,
      line: markdown.slice(0, match.index).split('\n').length + 1,
    })),
    links: [...prose.replace(/`[^`]*`/g, '').matchAll(/\]\(([^)\s]+)\)/g)].map((match) => match[1]!),
    anchors: [...prose.matchAll(/^#+ (.+)$/gm)].map((match) => anchorOf(match[1]!)),
  }
}

const underDocs = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name.replaceAll('\\', '/')}`)

export const pages = ['README.md', 'CHANGELOG.md', ...underDocs.sort()].map((path) =>
  parsePage(path, readFileSync(join(root, path), 'utf8')),
)
