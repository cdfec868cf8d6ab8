import { fail } from '../../core/errors.js'

const WILDCARD = /[*?[{]/
/** Writers keep logs, markers and unfinished files under names that start with `.` or `_`. `_key=1` is a partition. */
const VISIBLE = String.raw`(?!\.|_(?![^/]*=[^/]*/))`
const TOKEN = /\[[!^]?[^\]]+\]|./gsu

/** The folder before the first wildcard and the pattern below it, or `undefined` for a plain path. */
export function splitGlob(text: string): { folder: string; pattern: string } | undefined {
  const first = text.search(WILDCARD)
  if (first < 0) return undefined
  const start = text.lastIndexOf('/', first) + 1
  return { folder: text.slice(0, start) || '.', pattern: text.slice(start) }
}

function segmentSource(segment: string): string {
  let depth = 0
  const source = segment.replace(/\*+/g, '*').replace(TOKEN, (token) => {
    if (token === '*') return '[^/]*'
    if (token === '?') return '[^/]'
    if (token.length > 2) return `(?!/)[${token.slice(1, -1).replace(/^!/, '^').replace(/[\\[]/g, '\\$&')}]`
    if (token === ',' && depth > 0) return '|'
    if (token !== '{' && (token !== '}' || depth === 0)) return token.replace(/[$()+.[\\\]^|}]/, '\\$&')
    depth += token === '{' ? 1 : -1
    return token === '{' ? '(?:' : ')'
  })
  return /^[._]/.test(segment) ? source : VISIBLE + source
}

/** Matches paths below a folder. Wildcards pass over hidden names, as a shell's do. */
export function globMatcher(pattern: string): RegExp {
  const segments = pattern.replace(/(^|\/)\*\*\/?$/, '$1**/*').split('/')
  const parts = segments.map((segment) => (segment === '**' ? `(?:${VISIBLE}[^/]+/)*` : `${segmentSource(segment)}/`))
  try {
    return new RegExp(`^${parts.join('').slice(0, -1)}$`, 'u')
  } catch (cause) {
    return fail('INVALID_ARGUMENT', `"${pattern}" is no glob. Check its [ranges] and {alternatives}.`, cause)
  }
}
