/** Text that is HTML already. */
export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | undefined | readonly Content[]

function render(content: Content): string {
  if (content instanceof Markup) return content.text
  if (typeof content === 'object') return content.map(render).join('')
  if (content === false || content === undefined) return ''
  return String(content).replace(/[&<>"'\0]/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** A template whose values are escaped, unless they came from such a template themselves. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.reduce((text, part, i) => text + render(values[i - 1]) + part))
}
