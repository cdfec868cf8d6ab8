export type JsonSelector =
  | { readonly kind: 'name'; readonly name: string; readonly bytes: Uint8Array }
  | { readonly kind: 'index'; readonly index: number }
  | { readonly kind: 'slice'; readonly start: number; readonly end: number | undefined; readonly step: number }
  | { readonly kind: 'all' }

export interface JsonStep {
  /** Whether the selectors apply at every depth, as after `..`. */
  readonly descends: boolean
  readonly selectors: readonly JsonSelector[]
}

const MAX_STEPS = 256
const NAME = String.raw`[^\s.[\]*'"()?,]+`
const ITEM = String.raw`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\*|(?:-?\d+)?:(?:-?\d+)?(?::(?:[1-9]\d*)?)?|-?\d+`
const STEP = new RegExp(String.raw`(\.\.?)(\*|${NAME})|(\.{0,2})\[\s*((?:${ITEM})(?:\s*,\s*(?:${ITEM}))*)\s*\]`, 'gy')
const ITEMS = new RegExp(ITEM, 'g')
const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }

const named = (name: string): JsonSelector => ({ kind: 'name', name, bytes: Buffer.from(name) })

const unescaped = (text: string): string =>
  text.replace(/\\(?:u([\da-fA-F]{4})|(.))/g, (_, hex: string | undefined, char: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (CONTROLS[char] ?? char),
  )

function selectorOf(item: string): JsonSelector {
  if (item === '*') return { kind: 'all' }
  if (/^['"]/.test(item)) return named(unescaped(item.slice(1, -1)))
  if (!item.includes(':')) return { kind: 'index', index: Number(item) }
  const [start = 0, end, step = 1] = item.split(':').map((bound) => (bound === '' ? undefined : Number(bound)))
  return { kind: 'slice', start, end, step }
}

/** The steps of a JSONPath without filters, or `undefined` for other text. */
export function parseJsonPath(path: string): JsonStep[] | undefined {
  const matches = [...path.slice(1).matchAll(STEP)]
  if (matches.length > MAX_STEPS || `$${matches.map(([text]) => text).join('')}` !== path) return undefined
  return matches.map(([, dots, name, bracketDots, items]) => ({
    descends: (dots ?? bracketDots) === '..',
    selectors:
      name === undefined ? items!.match(ITEMS)!.map(selectorOf) : [name === '*' ? { kind: 'all' } : named(name)],
  }))
}
