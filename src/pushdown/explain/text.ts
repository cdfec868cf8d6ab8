import type { Description } from './describe.js'

/** Deeper steps are not indented further, which keeps the text of a very deep plan linear in size. */
const MAX_INDENT = 40
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB']

/** One line for each step, its inputs indented below it. */
export function renderText(root: Description): string {
  const lines: string[] = []
  const pending = [{ step: root, depth: 0 }]
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { step, depth } = next
    const indent = '  '.repeat(Math.min(depth, MAX_INDENT))
    const heading = `${step.operator} ${step.summary}`.trimEnd()
    lines.push(indent + heading + (step.measured ? `  (${formatMeasured(step.measured)})` : ''))
    for (const { label, text } of step.details) {
      lines.push(`${indent}| ${label}: ${text.replaceAll('\n', `\n${indent}|   `)}`)
    }
    for (const input of step.inputs.toReversed()) pending.push({ step: input, depth: depth + 1 })
  }
  return lines.join('\n')
}

function formatMeasured({ rows, bytes, ms }: NonNullable<Description['measured']>): string {
  const count = `${String(rows).replace(/\B(?=(\d{3})+$)/g, ',')} ${rows === 1 ? 'row' : 'rows'}`
  return [count, ...(bytes === undefined ? [] : [formatBytes(bytes)]), `${ms.toFixed(1)} ms`].join(', ')
}

function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3))
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${BYTE_UNITS[power]}`
}
