import type { Description } from './describe.js'
import { measuresOf, outlineOf, shortened } from './outline.js'

/** Mermaid refuses a diagram of over 50,000 characters, so the boxes of a large plan say less. */
const LINE_LENGTHS = [240, 100, 40, 16]
const MAX_DIAGRAM = 50_000

/**
 * Quotes do not stop Mermaid from reading Markdown, HTML, formulas, icons, comments and `direction` in a label, so all
 * but plain words become character codes.
 */
const UNSAFE = /[^\p{L}\p{N} _,.()=/+…-]|[ﬂ]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=direction) |(?<=www)\./gu

const escaped = (text: string): string =>
  text.replace(/[\s\p{Cc}]+/gu, ' ').replace(UNSAFE, (character) => `#${character.codePointAt(0)};`)

function draw(root: Description, lineLength: number): string {
  const outline = outlineOf(root)
  const line = (text: string) => escaped(shortened(text, lineLength))
  const lines = ['flowchart BT']
  for (const { id, step } of outline) {
    const details = step.details.map(({ label, text }) => `<i>${label}</i> ${line(text)}`)
    const heading = `<b>${step.operator.replace('#', '#35;')}</b> · ${line(step.site.name)}`
    const label = [heading, line(step.summary), ...details].filter(Boolean).join('<br>')
    lines.push(`  n${id}${step.operator === 'scan' ? `["${label}"]` : `("${label}")`}:::site${step.site.index}`)
  }
  const result = { id: 'result', inputs: outline.slice(0, 1) }
  lines.push('  result(["result"])')
  for (const { id, inputs } of [result, ...outline.map(({ id, inputs }) => ({ id: `n${id}`, inputs }))]) {
    for (const input of inputs.toSorted((a, b) => a.id - b.id)) {
      const label = [input.role ?? [], measuresOf(input.step)].flat().map(escaped).join(' · ')
      lines.push(`  n${input.id} -->${label && `|"${label}"|`} ${id}`)
    }
  }
  for (const { index, colour } of new Set(outline.map(({ step }) => step.site))) {
    lines.push(`  classDef site${index} fill:${colour}22,stroke:${colour},stroke-width:2px`)
  }
  return lines.join('\n')
}

/** A flowchart in which rows flow up from the sources, with a colour for each site. */
export function renderMermaid(root: Description): string {
  let diagram = ''
  for (const lineLength of LINE_LENGTHS) {
    diagram = draw(root, lineLength)
    if (diagram.length <= MAX_DIAGRAM) break
  }
  return diagram
}
