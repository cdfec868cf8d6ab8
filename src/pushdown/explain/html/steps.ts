import type { Description, Detail } from '../describe.js'
import { isCause, measuresOf, type Placed } from '../outline.js'
import { edgeWidth } from './map.js'
import { html, type Markup } from './markup.js'
import { formatSql } from './sql.js'

const LABELS: Partial<Record<string, string>> = {
  exact: 'filters',
  superset: 'narrows by',
  first: 'runs first',
  local: 'why local',
  query: 'sent',
}

function detailOf(detail: Detail): Markup {
  const { label, text } = detail
  return html`<div class="${isCause(detail) ? 'cause' : label}"><dt>${LABELS[label] ?? label}</dt><dd>${label === 'query' ? formatSql(text) : text}</dd></div>`
}

/** A step's box, under the edge on which its rows leave. */
function boxOf({ step, id, role }: Placed, totalMs: number): Markup {
  const { operator, summary, details, site, measured } = step
  const share = measured && totalMs > 0 ? Math.round((100 * measured.ms) / totalMs) : 0
  return html`<div class="edge site${site.index}" style="--width:${edgeWidth(step)}px">${role && html`<em>${role}</em>`}${measuresOf(
    step,
  ).map((text) => html`<span>${text}</span>`)}${
    share > 0 &&
    html`<span class="share"><span><span style="width:${share}%"></span></span>${share}% of the time</span>`
  }</div>
<article id="step${id}" class="site${site.index}"><header><h3>${operator}</h3><code>${summary}</code><span class="chip">${site.name}</span></header>${
    details.length > 0 && html`<dl>${details.map(detailOf)}</dl>`
  }</article>
`
}

export const timeOf = (steps: readonly Description[]): number =>
  steps.reduce((total, { measured }) => total + (measured?.ms ?? 0), 0)

/** A step and its first inputs in a column, with their other inputs branching off. Each branch is at most half the size. */
export function drawSteps(top: Placed, totalMs: number): Markup {
  const parts: Markup[] = []
  for (let placed: Placed | undefined = top; placed; placed = placed.inputs[0]) {
    parts.push(boxOf(placed, totalMs))
    const [first, ...others] = placed.inputs
    if (others.length === 0) continue
    const branches = others.map((other) => drawSteps(other, totalMs))
    parts.push(
      html`<div class="branches site${first!.step.site.index}" style="--width:${edgeWidth(first!.step)}px">${branches}</div>`,
    )
  }
  return html`<div class="column">${parts}</div>`
}
