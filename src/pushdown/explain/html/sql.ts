import { html, type Markup } from './markup.js'

const TOKEN =
  /'[^']*'|"[^"]*"|`[^`]*`|[()]|\b(?:(?:inner|left|right|full|cross) join|(?:group|order|partition) by|union all)\b|\$?\w+|[^'"`()\w$]+|./gis
const CLAUSE = /^(?:select|from|where|having|limit|(?:\w+ )?join|(?:group|order) by|union(?: all)?)$/i
const KEYWORD =
  /^(?:and|or|not|as|on|in|is|null|case|when|then|else|end|cast|with|over|partition by|between|like|exists|distinct|asc|desc|nulls|first|last|offset|collate|filter|any|true|false)$/i
const MAX_INDENT = 8
/** A statement this short reads well on one line. */
const SHORT = 100

/** Colours a statement and starts each clause on a line. The style sheet does both, so a copy is the exact text. */
export function formatSql(sql: string): Markup {
  // For each open bracket, whether it holds a query.
  const brackets = [true]
  let depth = 0
  const tokens = Array.from(sql.matchAll(TOKEN), ({ 0: token, index }) => {
    if (token === '(') brackets.push(false)
    else if (token === ')' && brackets.length > 1 && brackets.pop()) depth--
    else if (/^select$/i.test(token) && !brackets.at(-1)) {
      brackets[brackets.length - 1] = true
      depth++
    }
    if (CLAUSE.test(token) && brackets.at(-1) && index > 0 && sql.length > SHORT && sql[index - 1] !== '\n') {
      return html`<b class="clause" style="--depth:${Math.min(depth, MAX_INDENT)}"><span>${token}</span></b>`
    }
    if (CLAUSE.test(token) || KEYWORD.test(token)) return html`<b>${token}</b>`
    return /^['$\d]/.test(token) ? html`<i>${token}</i>` : token
  })
  return html`<pre class="sql" tabindex="0"><code>${tokens}</code></pre>`
}
