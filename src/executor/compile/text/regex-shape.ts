/** What every match of a regular expression holds, as far as a quick reading shows. */
export interface RegexShape {
  /** Literal runs, in order. */
  readonly parts: readonly string[]
  /** Whether the first part begins the text, and whether the last one ends it. */
  readonly atStart: boolean
  readonly atEnd: boolean
  /** Whether a text that has the parts in those places is sure to match. */
  readonly sufficient: boolean
}

const UNKNOWN: RegexShape = { parts: [], atStart: false, atEnd: false, sufficient: false }

export const ESCAPE = String.raw`\\(?:[pPu]\{[^}]*\}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c.|k<[^>]*>|\d+|.)`
export const CLASS = String.raw`\[(?:\\.|[^\]\\])*\]`
const TOKEN = new RegExp(String.raw`(${ESCAPE}|${CLASS}|.)((?:[*+?]|\{[\d,]+\})\??)?`, 'gsu')
const LITERAL = /^(?:[^\\^$.()[\]|\p{Surrogate}]|\\[^\da-zA-Z])$/u

/** Reads a valid pattern. Groups are skipped, since what they hold may be optional. */
export function shapeOf(source: string, flags: string): RegexShape {
  if (/[iv]/.test(flags)) return UNKNOWN
  const tokens = [...source.matchAll(TOKEN)]
  const anchors = !flags.includes('m')
  const startAnchor = anchors && tokens[0]?.[0] === '^' && Boolean(tokens.shift())
  const endAnchor = anchors && tokens.at(-1)?.[0] === '$' && Boolean(tokens.pop())
  const runs = ['']
  let [depth, sufficient] = [0, true]
  for (const [token, atom, quantifier] of tokens) {
    if (atom === '|' && depth === 0) return UNKNOWN
    if (depth === 0 && quantifier === undefined && LITERAL.test(atom!)) {
      runs[runs.length - 1] += atom!.replace(/^\\/, '')
      continue
    }
    depth += Number(atom === '(') - Number(atom === ')')
    sufficient &&= token === '.*' && flags.includes('s')
    runs.push('')
  }
  const parts = runs.filter((run) => run !== '')
  const [atStart, atEnd] = [startAnchor && runs[0] !== '', endAnchor && runs.at(-1) !== '']
  return { parts, atStart, atEnd, sufficient: sufficient && parts.length > 0 && !(atStart && atEnd) }
}
