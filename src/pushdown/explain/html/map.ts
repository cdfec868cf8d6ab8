import { formatRows } from '../../../core/quantity-text.js'
import type { Description } from '../describe.js'
import { isCause, measuresOf, type Placed, shortened } from '../outline.js'
import { html, type Markup } from './markup.js'

const WIDTH = 1080
const NAME_LENGTH = 34
const CHARACTER_WIDTH = 7.3
const RESULT_WIDTH = 70
/** With this much room between steps, each is named. */
const ROOMY = 54
const MIN_GAP = 16

/** How wide to draw the edge out of a step, in pixels: one more for each tenfold of rows. */
export const edgeWidth = ({ rows }: Description): string =>
  (rows === undefined ? 2 : 1 + Math.log10(1 + rows)).toFixed(1)

/** A leaf has a line of its own. Any other step is on that of its first input, a column after its furthest. */
function positionsOf(outline: readonly Placed[]): { line: number; column: number }[] {
  const positions = outline.map(() => ({ line: 0, column: 0 }))
  const pending = outline.slice(0, 1)
  for (let next = pending.pop(), line = 0; next; next = pending.pop()) {
    positions[next.id]!.line = next.inputs.length === 0 ? line++ : line
    for (const input of next.inputs.toReversed()) pending.push(input)
  }
  for (const { id, inputs } of outline.toReversed()) {
    positions[id]!.column = inputs.reduce((most, input) => Math.max(most, positions[input.id]!.column + 1), 0)
  }
  return positions
}

/** The end of a path tells more than its start, and the tables of one statement share their engine. */
function nameOf({ source, operator }: Description): string {
  if (source === undefined) return operator
  if (source.length > NAME_LENGTH && source.includes('/')) return `…${source.slice(1 - NAME_LENGTH)}`
  return shortened(source.replace(/, \w+ table /g, ', '), NAME_LENGTH)
}

/** The whole tree in one picture: rows flow from the sources on the left to the result, and each step links to its box. */
export function drawMap(outline: readonly Placed[]): Markup {
  const compact = new Intl.NumberFormat('en', { notation: 'compact' })
  const positions = positionsOf(outline)
  const leaves = outline.filter(({ inputs }) => inputs.length === 0)
  const columns = positions[0]!.column + 1
  const left = 24 + CHARACTER_WIDTH * leaves.reduce((most, { step }) => Math.max(most, nameOf(step).length), 0)
  const lead = outline.some(({ step }) => step.measured) ? 70 : 0
  const gap = Math.max(MIN_GAP, Math.min(170, (WIDTH - left - lead - RESULT_WIDTH) / columns))
  const isRoomy = gap >= ROOMY
  const lineHeight = isRoomy ? 54 : 28
  const xAt = (column: number) => Math.round(left + column * gap + (column > 0 ? lead : 0))
  const x = ({ id }: Placed) => xAt(positions[id]!.column)
  const y = ({ id }: Placed) => 26 + positions[id]!.line * lineHeight

  function edge(from: Placed, toX: number, toY: number): Markup {
    const { step } = from
    const turn = Math.min(gap / 2, 14)
    const route = y(from) === toY ? `H${toX}` : `H${toX - turn}q${turn} 0 ${turn} -${turn}V${toY}`
    const isLeaf = from.inputs.length === 0
    const label = step.rows !== undefined && (isLeaf ? formatRows(step.rows) : isRoomy && compact.format(step.rows))
    return html`<g class="site${step.site.index}"><path d="M${x(from)} ${y(from)}${route}" stroke-width="${edgeWidth(step)}"/>${
      label && html`<text class="rows" x="${x(from) + 10}" y="${y(from) - 8}">${label}</text>`
    }</g>`
  }

  function stop(placed: Placed): Markup {
    const { step, id, inputs } = placed
    const [atX, atY] = [x(placed), y(placed)]
    const hint = [shortened(`${step.operator} ${step.summary}`, 160), step.site.name, ...measuresOf(step)].join('\n')
    const isExplained = step.details.some(isCause)
    const mark =
      inputs.length === 0
        ? html`<rect x="${atX - 7}" y="${atY - 7}" width="14" height="14" rx="3"/><text x="${atX - 14}" y="${atY + 4}" text-anchor="end">${nameOf(step)}</text>`
        : html`<circle cx="${atX}" cy="${atY}" r="${inputs.length > 1 ? 6.5 : 5}" class="${isExplained ? 'why' : 'plain'}"/>${
            isRoomy &&
            html`<text class="operator" x="${atX}" y="${atY + 21}" text-anchor="middle">${step.operator}</text>`
          }`
    return html`<a href="#step${id}" class="site${step.site.index}"><title>${hint}</title>${mark}</a>`
  }

  const [root, end] = [outline[0]!, xAt(columns)]
  const [width, height] = [end + RESULT_WIDTH, 26 + leaves.length * lineHeight - (isRoomy ? 22 : 10)]
  return html`<svg viewBox="0 0 ${width} ${height}" style="max-width:${width}px;min-width:${Math.round(width * 0.8)}px" aria-label="The plan as a tree">
${outline.map((to) => to.inputs.map((from) => edge(from, x(to), y(to))))}${edge(root, end, y(root))}
<text class="result" x="${end + 6}" y="${y(root) + 4}">result</text>
${outline.map(stop)}</svg>`
}
